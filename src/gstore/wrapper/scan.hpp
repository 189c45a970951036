// The executor's state for reading a store's chunks.
#pragma once

#include "gstore/row_reader.hpp"

extern "C" {
#include <nodes/execnodes.h>
}

namespace plcuda::gstore {

class Scan {
 public:
  static Scan& of(ForeignScanState* node) { return *static_cast<Scan*>(node->fdw_state); }

  explicit Scan(ForeignScanState* node);

  const std::shared_ptr<const Store>& store() const { return store_; }
  const std::vector<size_t>& columns() const { return columns_; }

  // Not to be asked before the first row is, by when the statement's writer has its lock and its
  // snapshot. Null if the store is locked and to be skipped.
  const SharedSnapshot& snapshot();

  bool next(TupleTableSlot* slot);

  // A rewind then goes back to `begin`.
  void confine(uint64_t begin, uint64_t end);
  void rewind() { is_positioned_ = false; }

  // 0 until it has looked.
  int64_t rows_in_store() const { return rows_ ? rows_->state().totals().live_rows : 0; }

 private:
  SharedSnapshot lock_and_choose_snapshot() const;

  ForeignScanState* node_;
  std::shared_ptr<const Store> store_;
  std::vector<size_t> columns_;
  std::optional<SharedSnapshot> snapshot_;
  std::optional<RowReader> rows_;
  uint64_t begin_ = 0;
  uint64_t end_ = RowReader::no_end;
  bool is_positioned_ = false;
};

// The columns that a plan's list of attributes names.
std::vector<size_t> planned_columns(const Store& store, const List* attributes);

}  // namespace plcuda::gstore
