// Rewriting chunks. Rows get new numbers, so no statement may be writing to the store.
#pragma once

#include "gstore/changes.hpp"

namespace plcuda::gstore {

// Before a commit: joins small chunks and records of deletions, and writes the version row.
// True if the store has lost its last row.
bool settle(Oid id, const Changes& changes);

// Returns how many dead rows it dropped.
int64_t compact(const std::shared_ptr<const Store>& store);

// Runs `fill`, and then removes all the rows that were there before.
void replace_rows(const Store& store, const std::function<void()>& fill);

void remove_all_rows(const Store& store);

}  // namespace plcuda::gstore
