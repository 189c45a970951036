#include "gstore/snapshots.hpp"

#include <vector>

extern "C" {
#include <access/xact.h>
}

namespace plcuda::gstore {

Snapshot snapshot_of_caller() {
  return ActiveSnapshotSet() ? GetActiveSnapshot() : pg::call(GetTransactionSnapshot);
}

SharedSnapshot snapshot_after_lock(Snapshot of_statement) {
  if (IsolationUsesXactSnapshot()) {
    return borrow(of_statement);
  }
  struct Copy {
    SnapshotData data;
    std::vector<TransactionId> running;
    std::vector<TransactionId> running_children;
  };
  const SnapshotData& latest = *pg::call(GetLatestSnapshot);
  const auto copy = std::make_shared<Copy>(Copy{latest,
                                                {latest.xip, latest.xip + latest.xcnt},
                                                {latest.subxip, latest.subxip + latest.subxcnt}});
  copy->data.xip = copy->running.data();
  copy->data.subxip = copy->running_children.data();
  copy->data.curcid = of_statement->curcid;
  copy->data.active_count = 1;  // Version 18 asserts that a snapshot in use cannot change.
  return {copy, &copy->data};
}

}  // namespace plcuda::gstore
