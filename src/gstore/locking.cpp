#include "gstore/locking.hpp"

#include "pg/versions.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/pg_foreign_table.h>
#include <storage/lock.h>
#include <utils/snapmgr.h>
}

namespace plcuda::gstore {
namespace {

// Not a lock on the relation, so that ANALYZE and the like do not wait for writers.
LOCKTAG tag_of(Oid store) {
  LOCKTAG tag;
  SET_LOCKTAG_OBJECT(tag, MyDatabaseId, ForeignTableRelationId, store, 0);
  return tag;
}

void require_no_missed_write(const Store& store) {
  std::optional<storage::Version> latest = storage::read_version(store.location(), SnapshotSelf);
  if (latest && latest->is_ours) {
    return;
  }
  std::optional<storage::Version> seen =
      storage::read_version(store.location(), pg::call(GetTransactionSnapshot));
  if (seen.has_value() != latest.has_value() ||
      (seen && latest && !ItemPointerEquals(&seen->address, &latest->address))) {
    throw Error(sqlstate::serialization_failure,
                "could not serialize access due to concurrent update")
        .detail("Another transaction has changed table \"{}\".", store.name);
  }
}

}  // namespace

bool lock_rows(const Store& store, LOCKMODE mode, LockWaitPolicy wait) {
  const LOCKTAG tag = tag_of(store.id);
  const LockAcquireResult result =
      pg::call([&] { return LockAcquire(&tag, mode, false, wait != LockWaitBlock); });
  if (result == LOCKACQUIRE_NOT_AVAIL && wait == LockWaitError) {
    throw Error(sqlstate::lock_not_available, "could not obtain lock on row in relation \"{}\"",
                store.name);
  }
  if (result == LOCKACQUIRE_NOT_AVAIL) {
    return false;
  }
  if (result == LOCKACQUIRE_OK && IsolationUsesXactSnapshot()) {
    require_no_missed_write(store);
  }
  return true;
}

bool holds_write_lock(Oid store) { return pg::holds_lock(tag_of(store), ExclusiveLock); }

}  // namespace plcuda::gstore
