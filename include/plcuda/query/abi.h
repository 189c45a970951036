// What the server, the worker and the kernel of a query exchange. Internal, like plcuda/abi.h.
#pragma once

#include "plcuda/row/integers.h"

namespace plcuda::query {

using Word = unsigned long long;

// With these, the kernel's arguments stay within the 4 kB that every GPU takes.
inline constexpr unsigned most_columns = 64;
inline constexpr unsigned most_parameters = 192;
inline constexpr unsigned most_results = 64;

inline constexpr unsigned most_threads = 256;
inline constexpr unsigned rows_in_tile = 4096;   // What a block totals at a time.
inline constexpr unsigned rows_in_group = 1024;  // What one thread counts or lists.

struct Column {
  const void* values;       // Null if every row is NULL.
  const uint8_t* presence;  // Null if none is, or all are.
};

// A pending one has not been computed, since that could raise an error that no row calls for.
enum class ParameterState : uint8_t { value, null, pending };

struct Parameters {
  Word words[most_parameters];
  ParameterState states[most_parameters];
};

// The word of an array parameter. Its elements are sorted keys.
struct List {
  uint32_t start;
  uint32_t size : 31;
  uint32_t has_null : 1;
};

// A row is unsettled if it might raise an error, and is then left to PostgreSQL.
// The odd values from `waiting` on also name the pending parameter that it needs.
enum class Verdict : uint8_t { rejected = 0, accepted = 1, unsettled = 3, waiting = 5 };

inline constexpr unsigned most_pending_parameters = 126;
inline constexpr unsigned no_parameter = 255;

constexpr Verdict unsettled_for(unsigned pending) {
  return pending == no_parameter
             ? Verdict::unsettled
             : static_cast<Verdict>(static_cast<unsigned>(Verdict::waiting) + 2 * pending);
}

constexpr unsigned pending_parameter_of(Verdict verdict) {
  return verdict < Verdict::waiting
             ? no_parameter
             : (static_cast<unsigned>(verdict) - static_cast<unsigned>(Verdict::waiting)) / 2;
}

// The first row that stood in the way of totals or a mask.
struct Obstacle {
  // A kernel keeps the greatest code, and starts from 0.
  static constexpr Word code_of(uint32_t row, unsigned pending) {
    return ~(Word{row} << 8 | pending);
  }

  bool exists() const { return code != 0; }
  uint32_t row() const { return ~code >> 8; }
  unsigned pending_parameter() const { return ~code & 255; }

  Word code;
};

struct Outcome {
  Obstacle obstacle;
  Word accepted_rows;  // Of a mask.
};

// An aggregate over some of the rows.
struct Partial {
  Word count;
  Word low;
  Word high;
};

enum class Fold : uint8_t { integers, doubles, greatest };

// A word for each result follows it.
struct SelectedRow {
  uint32_t row;
  Verdict verdict;
  Word nulls;
};

struct Group {
  uint32_t number;
  uint32_t first_selected;
};

// A query either totals; or judges, and then packs a mask, or counts, lists and produces rows.
enum class Step : uint32_t { total, judge, pack, count, list, produce };

struct Arguments {
  Column columns[most_columns];
  Parameters parameters;
  const int64_t* keys;

  Step step;
  uint32_t begin;
  uint32_t end;
  uint32_t results;
  Word items;  // One for each thread, except in totalling.

  Outcome* outcome;
  Partial* partials;  // For each block, one for each result.
  Verdict* verdicts;  // From `begin`, in whole groups.
  uint32_t* mask;
  uint16_t* counts;     // For each group.
  const Group* groups;  // Those to list.
  Word* selected;
};

}  // namespace plcuda::query
