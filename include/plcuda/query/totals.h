// Aggregates. Each block leaves a partial one, and the server folds those in order, so that a
// floating-point sum comes out the same every time.
#pragma once

#include "plcuda/query/abandon.h"
#include "plcuda/query/evaluation.h"

namespace plcuda::query {

struct Count {
  static constexpr Fold fold = Fold::integers;

  template <class T>
  __forceinline__ void add(Evaluation& /*row*/, Value<T> x) {
    count += x.is_null ? 0 : 1;
  }
  __forceinline__ Partial partial() const { return {count, 0, 0}; }

  uint32_t count = 0;
};

// An image has fewer than 2^32 rows, so the sums of 32-bit halves cannot overflow.
struct IntegerSum {
  static constexpr Fold fold = Fold::integers;

  template <class T>
  __forceinline__ void add(Evaluation& /*row*/, Value<T> x) {
    if (!x.is_null) {
      ++count;
      if constexpr (sizeof(T) == sizeof(int64_t)) {
        low += static_cast<uint32_t>(x.value);
        high += x.value >> 32;
      } else {
        low += x.value;
      }
    }
  }
  __forceinline__ Partial partial() const { return {count, low, high}; }

  uint32_t count = 0;
  Word low = 0;
  Word high = 0;
};

// Whether PostgreSQL's sum overflows depends on the order of the rows, and its average also sums
// their squares. Below these bounds neither can.
template <bool IsForAverage>
struct FloatSum {
  static constexpr Fold fold = Fold::doubles;

  __forceinline__ void add(Evaluation& row, Value<float> x) {
    add_below(IsForAverage ? 0x1.fffffep127F : 0x1p94F, row, x);
  }
  __forceinline__ void add(Evaluation& row, Value<double> x) {
    add_below(IsForAverage ? 0x1p470 : 0x1p990, row, x);
  }

  template <class T>
  __forceinline__ void add_below(T bound, Evaluation& row, Value<T> x) {
    if (!x.is_null) {
      ++count;
      sum += x.value;
      row.give_up_if(fabs(x.value) > bound && !isinf(x.value));
    }
  }
  __forceinline__ Partial partial() const { return {count, same_bits<Word>(sum), 0}; }

  uint32_t count = 0;
  double sum = IsForAverage ? 0.0 : -0.0;
};

// The least is kept as the greatest complement.
template <bool IsLeast>
struct Extreme {
  static constexpr Fold fold = Fold::greatest;

  template <class T>
  __forceinline__ void add(Evaluation& /*row*/, Value<T> x) {
    if (!x.is_null) {
      const int64_t key = IsLeast ? ~key_of(x.value) : key_of(x.value);
      best = key > best ? key : best;
      count = 1;
    }
  }
  __forceinline__ Partial partial() const { return {count, static_cast<Word>(best), 0}; }

  uint32_t count = 0;
  int64_t best = row::lowest<int64_t>;
};

// The block's size is a power of two.
inline void fold_block(Fold fold, Partial own, Partial* result) {
  __shared__ Partial partials[most_threads];
  partials[threadIdx.x] = own;
  for (unsigned half = blockDim.x / 2; half != 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) {
      fold_in(fold, partials[threadIdx.x], partials[threadIdx.x + half]);
    }
  }
  if (threadIdx.x == 0) {
    *result = partials[0];
  }
  __syncthreads();
}

// A thread stops at its first unsettled row, since the totals are then of no use.
template <class Shape>
__forceinline__ void add_own_rows(const Arguments& arguments, typename Shape::Totals& totals) {
  constexpr unsigned rows = Shape::rows_at_once;
  for (Word tile = Word{blockIdx.x} * rows_in_tile; tile < arguments.end;
       tile += Word{gridDim.x} * rows_in_tile) {
    const uint32_t left = arguments.end - tile;
    const uint32_t size = left < rows_in_tile ? left : rows_in_tile;
#pragma unroll 1
    for (uint32_t offset = threadIdx.x * rows; offset < size; offset += blockDim.x * rows) {
      const uint32_t first = tile + offset;
      const typename Shape::template Columns<rows> columns(arguments, first);
#pragma unroll
      for (unsigned i = 0; i < rows; ++i) {
        Evaluation row(arguments);
        if (offset + i < size && !attempt<Shape::may_abandon>(arguments.outcome, first + i, [&] {
              if (Shape::accepts(row, columns, i)) {
                Shape::add(row, columns, i, totals);
              }
            })) {
          return;
        }
        if (row.is_unsettled()) {
          note_obstacle(arguments.outcome, first + i, row.pending_parameter());
          return;
        }
      }
    }
  }
}

template <class Shape>
__forceinline__ void total_rows(const Arguments& arguments) {
  typename Shape::Totals totals;
  add_own_rows<Shape>(arguments, totals);
  Partial* result = arguments.partials + Word{blockIdx.x} * arguments.results;
  totals.visit(
      [&](const auto&... each) { (fold_block(each.fold, each.partial(), result++), ...); });
}

}  // namespace plcuda::query
