// The one row that a store has once it has been written.
#pragma once

#include "gstore/storage/tables.hpp"

extern "C" {
#include <datatype/timestamp.h>
}

namespace plcuda::gstore::storage {

// Sums over the records of a store's chunks. Each record has a random ID, so their sum names a
// state, can be kept up without reading them all, and shows when one is missing.
struct Totals {
  uint64_t version = 0;
  int64_t live_rows = 0;
  int64_t dead_rows = 0;
  int64_t bytes = 0;

  bool operator==(const Totals&) const = default;

  void add(const Totals& other, int sign = 1) {
    version += sign * other.version;
    live_rows += sign * other.live_rows;
    dead_rows += sign * other.dead_rows;
    bytes += sign * other.bytes;
  }
};

// Chunks hold columns by slot, because attribute numbers do not survive a dump.
struct Slot {
  int32 attribute;  // 0 if the column was gone by the time of a dump.
  Oid type;
};

struct Version {
  // Tells the store's chunks from any that a failed restore has left.
  int64_t lineage = 0;
  Totals totals;  // As of the last commit.
  std::vector<Slot> slots;
  std::optional<TimestampTz> refreshed_at;
  bool is_restored = false;  // From a dump, and not written since.

  ItemPointerData address{};
  bool is_ours = false;  // Then `totals` need not agree with the committed chunks.
};

std::optional<Version> read_version(Location location, Snapshot snapshot);

// Stores a new row, or replaces the one that it was read from. Read it again to do so twice.
void write_version(Location location, const Version& version);

// Removes all that the store has in the tables.
void purge(Location location);

}  // namespace plcuda::gstore::storage
