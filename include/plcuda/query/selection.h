// Finding the rows that a query accepts, in order. A thread takes one item and waits for no other,
// so a row that is abandoned costs only its own verdict.
#pragma once

#include "plcuda/query/abandon.h"
#include "plcuda/query/evaluation.h"

namespace plcuda::query {

inline constexpr Word low_bits = 0x0101'0101'0101'0101;
inline constexpr unsigned verdicts_in_word = sizeof(Word);

// `evaluate` says whether the row is accepted.
template <class Shape, class Evaluate>
__forceinline__ void settle(const Arguments& arguments, uint32_t number, Verdict& verdict,
                            Evaluate evaluate) {
  if constexpr (Shape::may_abandon) {
    verdict = Verdict::unsettled;
  }
  attempt<Shape::may_abandon>(nullptr, number, [&] {
    Evaluation row(arguments);
    const bool is_accepted = evaluate(row, typename Shape::template Columns<1>(arguments, number));
    verdict = row.is_unsettled() ? unsettled_for(row.pending_parameter())
              : is_accepted      ? Verdict::accepted
                                 : Verdict::rejected;
  });
}

template <class Shape>
__forceinline__ void judge(const Arguments& arguments, Word item) {
  if (item >= arguments.end - arguments.begin) {
    arguments.verdicts[item] = Verdict::rejected;
    return;
  }
  settle<Shape>(
      arguments, arguments.begin + item, arguments.verdicts[item],
      [](Evaluation& row, const auto& columns) { return Shape::accepts(row, columns, 0); });
}

__forceinline__ const Word* verdicts_of_group(const Arguments& arguments, Word group) {
  return reinterpret_cast<const Word*>(arguments.verdicts + group * rows_in_group);
}

__forceinline__ void pack(const Arguments& arguments, Word group) {
  constexpr Word gathers_low_bits = 0x0102'0408'1020'4080;
  const Word* const verdicts = verdicts_of_group(arguments, group);
  unsigned accepted = 0;
#pragma unroll 1
  for (unsigned first = 0; first < rows_in_group; first += 32) {
    uint32_t bits = 0;
    for (unsigned i = 0; i < 32; i += verdicts_in_word) {
      const Word word = verdicts[(first + i) / verdicts_in_word];
      bits |= (word & low_bits) * gathers_low_bits >> 56 << i;
      if (const auto unsettled = static_cast<long long>(word & ~low_bits); unsettled != 0) {
        note_obstacle(arguments.outcome,
                      group * rows_in_group + first + i + (__ffsll(unsettled) - 1) / 8,
                      no_parameter);
      }
    }
    arguments.mask[(group * rows_in_group + first) / 32] = bits;
    accepted += __popc(bits);
  }
  atomicAdd(&arguments.outcome->accepted_rows, Word{accepted});
}

__forceinline__ void count(const Arguments& arguments, Word group) {
  const Word* const verdicts = verdicts_of_group(arguments, group);
  unsigned selected = 0;
#pragma unroll 8
  for (unsigned i = 0; i < rows_in_group / verdicts_in_word; ++i) {
    selected += __popcll(verdicts[i] & low_bits);
  }
  arguments.counts[group] = selected;
}

__forceinline__ SelectedRow& selected_row(const Arguments& arguments, Word index) {
  const unsigned words = sizeof(SelectedRow) / sizeof(Word) + arguments.results;
  return *reinterpret_cast<SelectedRow*>(arguments.selected + index * words);
}

__forceinline__ void list(const Arguments& arguments, Word item) {
  const Group group = arguments.groups[item];
  const Word* const verdicts = verdicts_of_group(arguments, group.number);
  uint32_t next = group.first_selected;
#pragma unroll 1
  for (unsigned i = 0; i < rows_in_group / verdicts_in_word; ++i) {
    uint32_t number = arguments.begin + group.number * rows_in_group + i * verdicts_in_word;
#pragma unroll 1
    for (Word word = verdicts[i]; word != 0; word >>= 8, ++number) {
      if ((word & 1) != 0) {
        selected_row(arguments, next++) = {number, static_cast<Verdict>(word & 255), 0};
      }
    }
  }
}

// Where a row's results go.
struct Results {
  template <class T>
  __forceinline__ void set(unsigned index, Value<T> result) {
    words[index] = word_of(result.value);
    nulls |= Word{result.is_null} << index;
  }

  Word* words;
  Word nulls = 0;
};

template <class Shape>
__forceinline__ void produce(const Arguments& arguments, Word item) {
  SelectedRow& selected = selected_row(arguments, item);
  if (selected.verdict == Verdict::accepted) {
    settle<Shape>(arguments, selected.row, selected.verdict,
                  [&](Evaluation& row, const auto& columns) {
                    Results results{reinterpret_cast<Word*>(&selected + 1)};
                    Shape::produce(row, columns, 0, results);
                    selected.nulls = results.nulls;
                    return true;
                  });
  }
}

__forceinline__ Word own_item() { return Word{blockIdx.x} * blockDim.x + threadIdx.x; }

template <class Shape>
__forceinline__ void select_rows(const Arguments& arguments) {
  const Word item = own_item();
  if (item >= arguments.items) {
    return;
  }
  if (arguments.step == Step::judge) {
    judge<Shape>(arguments, item);
  } else if (arguments.step == Step::count) {
    count(arguments, item);
  } else if (arguments.step == Step::list) {
    list(arguments, item);
  } else {
    produce<Shape>(arguments, item);
  }
}

template <class Shape>
__forceinline__ void mask_rows(const Arguments& arguments) {
  const Word item = own_item();
  if (item >= arguments.items) {
    return;
  }
  if (arguments.step == Step::judge) {
    judge<Shape>(arguments, item);
  } else {
    pack(arguments, item);
  }
}

}  // namespace plcuda::query
