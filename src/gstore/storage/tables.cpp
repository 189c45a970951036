#include "gstore/storage/tables.hpp"

#include "pg/memory.hpp"
#include "pg/values.hpp"
#include "pg/versions.hpp"

extern "C" {
#include <access/genam.h>
#include <access/heapam.h>
#include <access/tableam.h>
#include <catalog/indexing.h>
#include <catalog/namespace.h>
#include <executor/executor.h>
#include <storage/bufmgr.h>
#include <utils/builtins.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
}

namespace plcuda::gstore::storage {
namespace {

Oid find_table(Table::Kind kind, bool durable) {
  static constexpr const char* names[][2] = {{"gstore_versions_unlogged", "gstore_versions"},
                                             {"gstore_chunks_unlogged", "gstore_chunks"},
                                             {"gstore_pages_unlogged", "gstore_pages"}};
  const char* const name = names[kind][durable ? 1 : 0];
  const Oid table =
      pg::call([name] { return get_relname_relid(name, get_namespace_oid("plcuda", true)); });
  if (!OidIsValid(table)) {
    throw Error(sqlstate::undefined_table, "table plcuda.{} does not exist", name)
        .hint("gstore_fdw keeps rows in it. If it or its schema was renamed, undo that.");
  }
  return table;
}

// The ring of buffers that a large sequential scan would use.
BufferAccessStrategy bulk_strategy() {
  static BufferAccessStrategy strategy = nullptr;
  if (strategy == nullptr) {
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    strategy = GetAccessStrategy(BAS_BULKREAD);
    MemoryContextSwitchTo(caller);
  }
  return strategy;
}

IndexScanDesc begin_scan(Relation table, Relation index, Oid store, const Search& search) {
  ScanKeyData keys[4];
  ScanKeyInit(&keys[0], 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(store));
  if (const std::optional<Search::Range>& range = search.range) {
    ScanKeyInit(&keys[1], 2, BTEqualStrategyNumber, F_INT8EQ, Int64GetDatum(range->second));
    ScanKeyInit(&keys[2], 3, BTGreaterEqualStrategyNumber, F_INT8GE,
                Int64GetDatum(range->third_from));
    ScanKeyInit(&keys[3], 3, BTLessEqualStrategyNumber, F_INT8LE, Int64GetDatum(range->third_to));
  }
  const int key_count = search.range ? 4 : 1;
  IndexScanDesc scan = pg::begin_index_scan(table, index, search.snapshot, key_count);
  index_rescan(scan, keys, key_count, nullptr, 0);
  return scan;
}

bool fetch_next(IndexScanDesc scan, const Search& search, TupleTableSlot* slot) {
  while (ItemPointer address = index_getnext_tid(scan, search.direction)) {
    CHECK_FOR_INTERRUPTS();
    // An index scan takes no strategy, but it finds the page that we have just read with one.
    const Buffer buffer = search.is_bulk ? ReadBufferExtended(scan->heapRelation, MAIN_FORKNUM,
                                                              ItemPointerGetBlockNumber(address),
                                                              RBM_NORMAL, bulk_strategy())
                                         : InvalidBuffer;
    const bool found = index_fetch_heap(scan, slot);
    scan->xs_heap_continue = false;  // Only one version of a row is visible to our snapshots.
    if (search.is_bulk) {
      ReleaseBuffer(buffer);
    }
    if (found) {
      return true;
    }
  }
  return false;
}

// Writes rows and their entries in every index: REINDEX CONCURRENTLY adds a second one for a while.
// `write(index, slot)` stores a row, and says whether it needs such entries.
template <class Write>
void write_rows(Relation table, Oid store, size_t count, Write write) {
  pg::call([&] {
    EState* const executor = CreateExecutorState();
    MemoryContext caller = MemoryContextSwitchTo(executor->es_query_cxt);
    ResultRelInfo* const indexes = CatalogOpenIndexes(table);
    TupleTableSlot* const slot = MakeSingleTupleTableSlot(RelationGetDescr(table), &TTSOpsVirtual);
    MemoryContextSwitchTo(GetPerTupleMemoryContext(executor));
    for (size_t i = 0; i < count; ++i) {
      CHECK_FOR_INTERRUPTS();
      ExecStoreAllNullTuple(slot);
      NewRow(slot).set(0, ObjectIdGetDatum(store));
      if (write(i, slot)) {
        pg::insert_index_entries(indexes, slot, executor);
      }
      ResetPerTupleExprContext(executor);
    }
    MemoryContextSwitchTo(caller);
    ExecDropSingleTupleTableSlot(slot);
    CatalogCloseIndexes(indexes);
    FreeExecutorState(executor);
  });
}

}  // namespace

Bytes Row::bytes(int column) const {
  if (is_null(column)) {
    return {};
  }
  const char* const value = DatumGetPointer(get(column));
  const void* const flat = VARATT_IS_1B(value) && !VARATT_IS_EXTERNAL(value)
                               ? static_cast<const void*>(value)
                               : pg::detoast(get(column));
  return bytes_at(VARDATA_ANY(flat), VARSIZE_ANY_EXHDR(flat));
}

bool Row::is_ours() const { return pg::is_ours(ExecFetchSlotHeapTuple(slot_, false, nullptr)); }

void NewRow::set_bytes(int column, Bytes bytes) { set(column, pg::make_varlena(bytes)); }

Table::Table(Kind kind, Location location, LOCKMODE lock)
    : relation_(find_table(kind, location.durable), lock), store_(location.store) {}

void Table::scan(const Search& search, const std::function<bool(const Row&)>& visit) const {
  pg::call([&] {
    Relation index = index_open(pg::primary_key_index(relation_.get()), AccessShareLock);
    MemoryContext for_scan = pg::create_scratch_context();
    MemoryContext caller = MemoryContextSwitchTo(for_scan);
    MemoryContext for_row = pg::create_scratch_context();
    TupleTableSlot* const slot = table_slot_create(relation_.get(), nullptr);
    IndexScanDesc scan = begin_scan(relation_.get(), index, store_, search);
    for (bool wanted = true; wanted && fetch_next(scan, search, slot);) {
      MemoryContextSwitchTo(for_row);
      slot_getallattrs(slot);
      wanted = visit(Row(slot));
      MemoryContextSwitchTo(for_scan);
      MemoryContextReset(for_row);
    }
    index_endscan(scan);
    ExecDropSingleTupleTableSlot(slot);
    index_close(index, NoLock);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(for_scan);
  });
}

void Table::insert(size_t count, CommandId command,
                   const std::function<void(size_t, NewRow&)>& fill) const {
  write_rows(relation_.get(), store_, count, [&](size_t index, TupleTableSlot* slot) {
    NewRow row(slot);
    fill(index, row);
    table_tuple_insert(relation_.get(), slot, command, 0, nullptr);
    return true;
  });
}

void Table::update(ItemPointerData address, const std::function<void(NewRow&)>& fill) const {
  write_rows(relation_.get(), store_, 1, [&](size_t /*index*/, TupleTableSlot* slot) {
    NewRow row(slot);
    fill(row);
    return pg::update_row(relation_.get(), address, slot);
  });
}

void Table::remove(ItemPointerData address) const {
  pg::call([&] { simple_table_tuple_delete(relation_.get(), &address, SnapshotAny); });
}

void Table::remove_all(const std::optional<Search::Range>& range) const {
  scan({.snapshot = SnapshotSelf, .range = range}, [this](const Row& row) {
    remove(row.address());
    return true;
  });
}

std::string file_of_versions() {
  const Datum table = ObjectIdGetDatum(find_table(Table::versions, true));
  return pg::call(
      [table] { return TextDatumGetCString(DirectFunctionCall1(pg_relation_filepath, table)); });
}

uint64_t random_id() {
  uint64_t id = 0;
  if (!pg_strong_random(&id, sizeof id)) {
    throw Error(sqlstate::internal_error, "could not generate a random number");
  }
  return id;
}

}  // namespace plcuda::gstore::storage
