// A result of several rows or columns, checked and out of the worker's reach.
#pragma once

#include <span>

#include "language/body.hpp"
#include "language/signature.hpp"

extern "C" {
#include <utils/tuplestore.h>
}

namespace plcuda::handler {

struct CallSite;

// It lies in a memory context of its own, under the current one, and has no destructor.
class Rows {
 public:
  // Takes a copy of what channel/rows.hpp describes. None stands for no rows.
  static Rows* copy(std::span<const std::byte> bytes);

  // Throws if it is malformed.
  void accept(const language::Signature& signature, language::MatrixOrder order,
              FunctionCallInfo fcinfo);

  // These may raise.

  // The row's columns as a tuple, or its one value.
  Datum value_at(uint64 row, CallSite& site, bool* is_null);
  void store_all(Tuplestorestate* store, CallSite& site);

  uint64 count() const { return count_; }
  TupleDesc description() const { return description_; }
  MemoryContext memory() const { return memory_; }

 private:
  struct Column;

  void describe(const language::Signature& signature, FunctionCallInfo fcinfo);
  std::span<std::byte> part(uint64 offset, uint64 size) const;
  void accept_values(Column& column, std::span<std::byte> values,
                     language::MatrixOrder order) const;
  void load(uint64 row, CallSite& site);

  MemoryContext memory_;
  std::span<std::byte> bytes_;
  uint64 count_;
  bool is_record_;
  TupleDesc description_;
  Column* columns_;
  size_t column_count_;
  Datum* values_;  // Of one row, with room for dropped columns.
  bool* nulls_;
};

}  // namespace plcuda::handler
