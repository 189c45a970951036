#include "gstore/writer.hpp"

#include <algorithm>
#include <list>

#include "gstore/locking.hpp"
#include "gstore/state.hpp"
#include "gstore/storage/dump_types.hpp"

extern "C" {
#include <access/xact.h>
#include <utils/fmgroids.h>
#include <utils/guc.h>
#include <utils/rls.h>
}

namespace plcuda::gstore {
namespace {

// For a load that spreads over many partitions.
constexpr size_t most_buffered_bytes = size_t{64} << 20;

std::list<Writer> writers;
size_t buffered_since_count = 0;

// pg_dump's scripts set both, and little else does. What a trigger writes is not from the dump.
bool is_restoring_a_dump() {
  return !check_function_bodies && !row_security &&
         DatumGetInt32(pg::call([] { return OidFunctionCall0(F_PG_TRIGGER_DEPTH); })) == 0;
}

}  // namespace

storage::Version version_for_writing(const Store& store) {
  const std::optional<storage::Version> stored =
      storage::read_version(store.location(), SnapshotSelf);
  storage::Version version = stored.value_or(storage::Version());
  if (!stored) {
    version.lineage = static_cast<int64_t>(storage::random_id());
  }
  if (version.is_restored && is_restoring_a_dump()) {
    throw Error(sqlstate::unique_violation, "rows of table \"{}\" have been restored already",
                store.name)
        .detail("A dump has them in the tables of the extension plcuda. This would add them again.")
        .hint("Dump without --include-foreign-data=gstore_fdw.");
  }

  std::vector<Oid> slot_types(store.columns.size() + 1);
  for (const storage::Slot slot : version.slots) {
    slot_types[static_cast<size_t>(slot.attribute) < slot_types.size() ? slot.attribute : 0] =
        slot.type;
  }
  for (size_t i = 0; i < store.columns.size(); ++i) {
    const Column& column = store.columns[i];
    if (!column.is_dropped() && !OidIsValid(slot_types[i + 1])) {
      version.slots.push_back({static_cast<int32>(i + 1), column.declared_type});
    } else if (!column.is_dropped() && slot_types[i + 1] != column.declared_type) {
      throw storage::type_has_changed();
    }
  }
  if (stored && stored->slots.size() == version.slots.size() && !version.is_restored) {
    return version;
  }
  storage::write_version(store.location(), version);
  return storage::read_version(store.location(), SnapshotSelf).value_or(version);
}

Writer::Writer(std::shared_ptr<const Store> store, EState* statement)
    : store_(std::move(store)),
      statement_(statement),
      subtransaction_(GetCurrentSubTransactionId()),
      // COPY has no plan, and leaves the command out too.
      command_(statement->es_plannedstmt != nullptr ? statement->es_output_cid : pg::call([] {
        return GetCurrentCommandId(true);
      })),
      rows_(store_) {
  begin_change(*store_);
  if (statement->es_snapshot != nullptr) {
    snapshot_ = snapshot_after_lock(statement->es_snapshot);
  }
  version_ = version_for_writing(*store_);
}

Writer& Writer::open(Oid store, EState* statement) {
  auto found = std::find_if(writers.begin(), writers.end(), [&](const Writer& writer) {
    return writer.store_->id == store && writer.statement_ == statement;
  });
  if (found == writers.end()) {
    found = writers.emplace(writers.end(), Store::open(store, RowExclusiveLock), statement);
  }
  ++found->users_;
  return *found;
}

void Writer::close() {
  if (--users_ == 0) {
    flush();
    writers.remove_if([this](const Writer& writer) { return &writer == this; });
  }
}

void Writer::insert(TupleTableSlot* row) {
  forget_flushed();
  const size_t before = rows_.bytes();
  pg::call([&] {
    slot_getallattrs(row);
    rows_.add_row(row->tts_values, row->tts_isnull);
  });
  buffered_since_count += rows_.bytes() - before;
  if (rows_.is_full()) {
    flush();
  } else if (buffered_since_count > full_chunk_bytes) {
    buffered_since_count = 0;
    size_t total = 0;
    for (Writer& writer : writers) {
      total += writer.rows_.bytes();
      if (total > most_buffered_bytes) {
        writer.flush();
      }
    }
  }
}

Writer::Removals& Writer::removals_from(const ChunkName& chunk) {
  Removals& removals = removals_[chunk.number];
  if (!removals.is_current) {
    storage::Listing listing = directory().read(SnapshotSelf, chunk.number, chunk.number);
    const bool is_there = !listing.chunks.empty() && listing.chunks.front().id == chunk.id;
    removals.dead = is_there ? std::move(listing.chunks.front().dead) : RowSet();
    if (removals.by_statement.empty()) {
      removals.by_statement = removals.pending = RowSet(removals.dead.rows());
    }
    removals.is_current = true;
  }
  return removals;
}

bool Writer::remove(RowId id, const char* verb) {
  forget_flushed();
  if (scanned_chunks_.empty()) {
    const State scanned(store_, snapshot_);
    for (const Chunk& chunk : scanned.chunks()) {
      scanned_chunks_.push_back({chunk.number, chunk.id});
    }
  }
  const ChunkName& chunk = scanned_chunks_.at(id.chunk);
  Removals& removals = removals_from(chunk);
  const bool exists = id.row < removals.dead.rows();
  if (exists && removals.by_statement.contains(id.row)) {
    return false;
  }
  if (!exists || removals.dead.contains(id.row)) {
    throw Error(sqlstate::triggered_data_change_violation,
                "tuple to be {} was already modified by an operation triggered by the current "
                "command",
                verb)
        .hint("Consider an AFTER trigger instead of a BEFORE trigger to change other rows.");
  }
  removals.by_statement.add(id.row);
  removals.pending.add(id.row);
  pending_removals_.insert(chunk.number);
  return true;
}

void Writer::flush() {
  if (flushed_in_ != InvalidSubTransactionId || (rows_.empty() && pending_removals_.empty())) {
    return;
  }
  Changes& changes = transaction_changes()[store_->id];
  changes.note();
  for (const int64_t chunk : pending_removals_) {
    changes.chunks_with_deletions.insert(chunk);
    directory().add_deletion(chunk, removals_[chunk].pending, command_);
    for (Writer& other : writers) {
      if (const auto found = other.removals_.find(chunk);
          &other != this && other.store_->id == store_->id && found != other.removals_.end()) {
        found->second.is_current = false;
      }
    }
  }
  if (!rows_.empty()) {
    const int64_t number = directory().next_number();
    changes.first_new_chunk = std::min(number, changes.first_new_chunk.value_or(number));
    rows_.write(version_, number, command_);
  }
  flushed_in_ = GetCurrentSubTransactionId();
  if (flushed_in_ == subtransaction_) {
    forget_flushed();
  }
}

void Writer::forget_flushed() {
  if (std::exchange(flushed_in_, InvalidSubTransactionId) == InvalidSubTransactionId) {
    return;
  }
  rows_.clear();
  for (const int64_t chunk : std::exchange(pending_removals_, {})) {
    RowSet& pending = removals_[chunk].pending;
    pending = RowSet(pending.rows());
  }
}

SharedSnapshot Writer::prepare_read(Oid store, Snapshot snapshot) {
  // A rule's later actions keep the snapshot of its first, but see what that has written.
  const auto changed = transaction_changes().find(store);
  const bool builds_on_latest = changed != transaction_changes().end() &&
                                snapshot->curcid > changed->second.locked_at &&
                                holds_write_lock(store) && !IsInParallelMode();
  SharedSnapshot chosen = builds_on_latest ? snapshot_after_lock(snapshot) : borrow(snapshot);
  for (Writer& writer : writers) {
    if (writer.store_->id == store && writer.statement_->es_snapshot == snapshot) {
      chosen = writer.snapshot_;
    } else if (writer.store_->id == store && writer.command_ < snapshot->curcid) {
      writer.flush();
    }
  }
  return chosen;
}

void Writer::flush_all() {
  for (Writer& writer : writers) {
    writer.flush();
  }
}

void Writer::require_none(const Store& store, const char* command) {
  for (const Writer& writer : writers) {
    if (writer.store_->id == store.id) {
      throw Error(sqlstate::object_in_use,
                  "cannot {} \"{}\" because it is being written by active queries in this session",
                  command, store.name);
    }
  }
}

// Subtransactions are numbered as they begin, so those inside it have higher numbers.
void Writer::abort_subtransaction(SubTransactionId aborted) {
  writers.remove_if([=](const Writer& writer) { return writer.subtransaction_ >= aborted; });
  for (Writer& writer : writers) {
    if (writer.flushed_in_ >= aborted) {
      writer.flushed_in_ = InvalidSubTransactionId;
    }
  }
}

void Writer::end_transaction() { writers.clear(); }

}  // namespace plcuda::gstore
