#include "gstore/storage/versions.hpp"

#include "gstore/storage/dump_types.hpp"

extern "C" {
#include <access/xact.h>
}

namespace plcuda::gstore::storage {
namespace {

enum VersionColumn {
  lineage = 1,
  version_id,
  live_rows,
  dead_rows,
  bytes,
  slots,
  refreshed_at,
  restored
};

}  // namespace

std::optional<Version> read_version(Location location, Snapshot snapshot) {
  std::optional<Version> found;
  Table(Table::versions, location, AccessShareLock).scan({snapshot}, [&](const Row& row) {
    Version& version = found.emplace();
    version.lineage = row.integer(lineage);
    version.totals = {row.get(version_id), row.integer(live_rows), row.integer(dead_rows),
                      row.integer(bytes)};
    version.slots = decode_slots(row.bytes(slots));
    if (!row.is_null(refreshed_at)) {
      version.refreshed_at = row.integer(refreshed_at);
    }
    version.is_restored = DatumGetBool(row.get(restored));
    version.address = row.address();
    version.is_ours = row.is_ours();
    return false;
  });
  return found;
}

void write_version(Location location, const Version& version) {
  const ByteBuffer encoded_slots = encode_slots(location.store, version.slots);
  const auto fill = [&](NewRow& row) {
    row.set(lineage, version.lineage);
    row.set(version_id, version.totals.version);
    row.set(live_rows, version.totals.live_rows);
    row.set(dead_rows, version.totals.dead_rows);
    row.set(bytes, version.totals.bytes);
    row.set_bytes(slots, encoded_slots.bytes());
    if (version.refreshed_at) {
      row.set(refreshed_at, *version.refreshed_at);
    }
    row.set(restored, BoolGetDatum(false));
  };
  const Table table(Table::versions, location, RowExclusiveLock);
  if (!ItemPointerIsValid(&version.address)) {
    table.insert(1, pg::call([] { return GetCurrentCommandId(true); }),
                 [&](size_t /*index*/, NewRow& row) { fill(row); });
    return;
  }
  if (version.is_ours) {
    pg::call(CommandCounterIncrement);
  }
  table.update(version.address, fill);
}

void purge(Location location) {
  pg::call(CommandCounterIncrement);
  for (const Table::Kind kind : {Table::versions, Table::chunks, Table::pages}) {
    Table(kind, location, RowExclusiveLock).remove_all(std::nullopt);
  }
}

}  // namespace plcuda::gstore::storage
