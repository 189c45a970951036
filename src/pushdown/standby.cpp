#include "pushdown/standby.hpp"

#include "pg/trees.hpp"

extern "C" {
#include <executor/executor.h>
}

namespace plcuda::pushdown {

Standby::Standby(ForeignScanState* node)
    : node_(node),
      top_(std::exchange(outerPlanState(node), nullptr)),
      scan_(&pg::as<ForeignScanState>(IsA(top_, AggState) ? outerPlanState(top_) : top_)) {}

void Standby::start(uint64_t begin, uint64_t end) {
  show();
  scan().confine(begin, end);
  if (IsA(top_, AggState)) {
    pg::call([this] { ExecReScan(top_); });
  }
}

// We are called in memory that lasts for one row, and a node expects the query's.
TupleTableSlot* Standby::next() {
  return pg::call([this] {
    MemoryContext caller = MemoryContextSwitchTo(top_->state->es_query_cxt);
    TupleTableSlot* const result = ExecProcNode(top_);
    MemoryContextSwitchTo(caller);
    return TupIsNull(result) ? nullptr : result;
  });
}

void copy_values(const TupleTableSlot* virtual_tuple, TupleTableSlot* target, size_t first) {
  std::copy_n(virtual_tuple->tts_values, virtual_tuple->tts_nvalid, target->tts_values + first);
  std::copy_n(virtual_tuple->tts_isnull, virtual_tuple->tts_nvalid, target->tts_isnull + first);
}

}  // namespace plcuda::pushdown
