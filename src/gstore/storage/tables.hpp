// The extension's own tables, in which all stores keep their rows. They are reached below SQL, so
// that no privilege is needed and a row can be written as of an earlier command.
#pragma once

#include <functional>
#include <optional>

#include "gstore/store.hpp"
#include "pg/relation.hpp"

extern "C" {
#include <access/sdir.h>
#include <executor/tuptable.h>
}

namespace plcuda::gstore::storage {

// Columns are numbered from 0, in the order of sql/extension/31_storage.sql.
class Row {
 public:
  explicit Row(TupleTableSlot* slot) : slot_(slot) {}

  bool is_null(int column) const { return slot_->tts_isnull[column]; }
  Datum get(int column) const { return slot_->tts_values[column]; }
  int64_t integer(int column) const { return DatumGetInt64(get(column)); }

  // Less the length header, and valid until the next row. Empty for a NULL.
  Bytes bytes(int column) const;

  ItemPointerData address() const { return slot_->tts_tid; }
  bool is_ours() const;

 private:
  TupleTableSlot* slot_;
};

// Every column is NULL until it is set.
class NewRow {
 public:
  explicit NewRow(TupleTableSlot* slot) : slot_(slot) {}

  void set(int column, Datum value) {
    slot_->tts_values[column] = value;
    slot_->tts_isnull[column] = false;
  }
  void set_bytes(int column, Bytes bytes);

 private:
  TupleTableSlot* slot_;
};

// A range of the primary key, which starts with the store.
struct Search {
  struct Range {
    int64_t second;
    int64_t third_from = INT64_MIN;
    int64_t third_to = INT64_MAX;
  };

  Snapshot snapshot;
  std::optional<Range> range = std::nullopt;
  ScanDirection direction = ForwardScanDirection;
  bool is_bulk = false;  // It is part of a read that would flush shared buffers.
};

class Table {
 public:
  enum Kind { versions, chunks, pages };

  Table(Kind kind, Location location, LOCKMODE lock);

  // Stops when `visit` returns false.
  void scan(const Search& search, const std::function<bool(const Row&)>& visit) const;

  // `fill` is called for each new row, and need not set the store.
  void insert(size_t count, CommandId command,
              const std::function<void(size_t index, NewRow&)>& fill) const;

  // These are as of the current command.
  void update(ItemPointerData address, const std::function<void(NewRow&)>& fill) const;
  void remove(ItemPointerData address) const;
  void remove_all(const std::optional<Search::Range>& range) const;

 private:
  pg::OpenRelation relation_;
  Oid store_;
};

// Relative to the data directory.
std::string file_of_versions();

// For the IDs of chunks, and the like.
uint64_t random_id();

}  // namespace plcuda::gstore::storage
