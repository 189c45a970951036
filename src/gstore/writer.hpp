#pragma once

#include "gstore/changes.hpp"
#include "gstore/chunk_writer.hpp"
#include "gstore/row_id.hpp"
#include "gstore/snapshots.hpp"

extern "C" {
#include <nodes/execnodes.h>
}

namespace plcuda::gstore {

// All that one statement writes to one store. Rows are buffered, and stored as of that statement's
// command whenever a later one looks. So triggers and CTEs see what they would in a heap table.
class Writer {
 public:
  // Waits for the store's lock. A statement gets the same writer each time, and closes it as often.
  static Writer& open(Oid store, EState* statement);
  void close();

  void insert(TupleTableSlot* row);

  // False if this statement has removed it already. `verb` is for the error if a trigger has.
  bool remove(RowId id, const char* verb);

  // Stores what a query with that snapshot should see, and returns the snapshot to read with.
  static SharedSnapshot prepare_read(Oid store, Snapshot snapshot);
  static void flush_all();

  // For commands that renumber rows.
  static void require_none(const Store& store, const char* command);

  static void abort_subtransaction(SubTransactionId aborted);
  static void end_transaction();

  Writer(std::shared_ptr<const Store> store, EState* statement);

 private:
  struct ChunkName {
    int64_t number;
    uint64_t id;
  };

  struct Removals {
    RowSet dead;  // As last read from the table.
    RowSet by_statement;
    RowSet pending;
    bool is_current = false;
  };

  void flush();
  void forget_flushed();
  Removals& removals_from(const ChunkName& chunk);
  storage::Directory directory() const { return {store_->location(), version_.lineage}; }

  std::shared_ptr<const Store> store_;
  EState* statement_;
  SubTransactionId subtransaction_;
  CommandId command_;
  int users_ = 0;
  storage::Version version_;
  SharedSnapshot snapshot_;  // Null for COPY.
  ChunkWriter rows_;
  std::vector<ChunkName> scanned_chunks_;  // By the positions that a RowId has.
  std::map<int64_t, Removals> removals_;
  std::set<int64_t> pending_removals_;

  // A trigger's subtransaction has made us flush. The buffers stay until it can no longer abort.
  SubTransactionId flushed_in_ = InvalidSubTransactionId;
};

// The store's version row, created or extended so that it has a slot for each column.
storage::Version version_for_writing(const Store& store);

}  // namespace plcuda::gstore
