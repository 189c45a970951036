// Where stores take part in the end of a transaction.
#include "gstore/hooks.hpp"

#include "gstore/images/housekeeping.hpp"
#include "gstore/images/warm_up.hpp"
#include "gstore/upkeep.hpp"
#include "gstore/writer.hpp"

extern "C" {
#include <access/xact.h>
#include <executor/executor.h>
}

namespace plcuda::gstore {
namespace {

ExecutorStart_hook_type next_executor_start = nullptr;
bool must_reconcile = false;

void before_commit() {
  if (!transaction_changes().empty()) {
    // Fetching a toasted value needs one.
    pg::call([] { PushActiveSnapshot(GetTransactionSnapshot()); });
    for (const auto& [store, changes] : transaction_changes()) {
      if (settle(store, changes)) {
        discard_images(store);  // No new image will come to supersede them.
      }
    }
    PopActiveSnapshot();
  }
  if (must_reconcile) {
    reconcile_images();
  }
}

void on_transaction_event(XactEvent event, void* /*unused*/) {
  if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) {
    pg::boundary(before_commit);
    return;
  }
  Writer::end_transaction();
  transaction_changes().clear();
  must_reconcile = false;
}

void on_subtransaction_event(SubXactEvent event, SubTransactionId id, SubTransactionId /*parent*/,
                             void* /*unused*/) {
  if (event == SUBXACT_EVENT_ABORT_SUB) {
    Writer::abort_subtransaction(id);
    for (auto& [store, changes] : transaction_changes()) {
      changes.note();
    }
  }
}

// A trigger's query cannot store its statement's buffered rows once it has gone parallel.
void start_executor(QueryDesc* query, int flags) {
  if (query->plannedstmt->parallelModeNeeded && !IsInParallelMode()) {
    pg::boundary(Writer::flush_all);
  }
  (next_executor_start != nullptr ? next_executor_start : standard_ExecutorStart)(query, flags);
}

}  // namespace

void install_hooks() {
  RegisterXactCallback(on_transaction_event, nullptr);
  RegisterSubXactCallback(on_subtransaction_event, nullptr);
  next_executor_start = std::exchange(ExecutorStart_hook, start_executor);
  if (process_shared_preload_libraries_in_progress) {
    register_warm_up();
  }
}

void reconcile_images_at_commit() { must_reconcile = true; }

}  // namespace plcuda::gstore
