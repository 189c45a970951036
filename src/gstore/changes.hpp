// What this transaction has done to each store. The version row learns of it only at commit:
// updating one row for each statement would take quadratic time.
#pragma once

#include <map>
#include <set>

#include "gstore/storage/versions.hpp"

namespace plcuda::gstore {

// Rollbacks are not taken out of it, so it tells only where to look.
struct Changes {
  // Call it for each write, and for whatever may have undone one.
  void note();

  std::optional<int64_t> first_new_chunk;
  std::set<int64_t> chunks_with_deletions;

  CommandId locked_at = 0;
  CommandId last_command = 0;

  // What a snapshot of a later command has found, and on top of which committed version.
  std::optional<std::pair<uint64_t, storage::Totals>> known_totals;
};

std::map<Oid, Changes>& transaction_changes();

// Takes the write lock, and counts the store as changed.
Changes& begin_change(const Store& store);

}  // namespace plcuda::gstore
