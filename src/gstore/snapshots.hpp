#pragma once

#include <memory>

#include "pg/guard.hpp"

extern "C" {
#include <utils/snapmgr.h>
}

namespace plcuda::gstore {

// A snapshot of PostgreSQL's, which its query keeps alive, or a later one of our own. The older
// snapshot of the same query keeps vacuum from all that ours can see.
using SharedSnapshot = std::shared_ptr<SnapshotData>;

inline SharedSnapshot borrow(Snapshot snapshot) { return {SharedSnapshot(), snapshot}; }

// That of the running query, which is what a function that it calls should see.
Snapshot snapshot_of_caller();

// What a statement should see of a store that it has just locked. At READ COMMITTED that is all
// that was committed while it waited; of its own transaction, no more than before.
SharedSnapshot snapshot_after_lock(Snapshot of_statement);

}  // namespace plcuda::gstore
