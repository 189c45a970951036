// Writers of a store queue on a lock of its own, which readers never take.
#pragma once

#include "gstore/storage/versions.hpp"

extern "C" {
#include <nodes/lockoptions.h>
}

namespace plcuda::gstore {

// Holds it until the transaction ends. Throws if a transaction with a fixed snapshot has missed a
// write. False only for LockWaitSkip.
bool lock_rows(const Store& store, LOCKMODE mode = ExclusiveLock,
               LockWaitPolicy wait = LockWaitBlock);

// Rolling back to a savepoint releases the lock, along with all that was written under it.
bool holds_write_lock(Oid store);

}  // namespace plcuda::gstore
