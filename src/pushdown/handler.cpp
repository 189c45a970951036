// The handler of gstore_fdw. It puts the device in front of the wrapper's planning and scanning.
#include "gstore/wrapper/routines.hpp"
#include "pg/memory.hpp"
#include "pushdown/device_node.hpp"
#include "pushdown/plans.hpp"

extern "C" {
#include <executor/executor.h>
}

namespace plcuda::pushdown {
namespace {

FdwRoutine plain;

bool gives_totals(const ForeignScanState* node) { return node->ss.ss_currentRelation == nullptr; }

ForeignScan* make_plan(PlannerInfo* root, RelOptInfo* relation, Oid id, ForeignPath* path,
                       List* targets, List* conditions, Plan* outer) {
  return IS_UPPER_REL(relation)
             ? make_totals_plan(path, targets, outer)
             : make_row_plan(root, relation, id, path, targets, conditions, outer);
}

void begin(ForeignScanState* node, int flags) {
  if (!runs_on_device(node)) {
    plain.BeginForeignScan(node, flags);
    return;
  }
  node->fdw_state = pg::boundary([node] {
    const auto make = gives_totals(node) ? DeviceNode::for_totals : DeviceNode::for_rows;
    return pg::hand_over(make(node), node->ss.ps.state->es_query_cxt);
  });
}

TupleTableSlot* iterate(ForeignScanState* node) {
  if (!runs_on_device(node)) {
    return plain.IterateForeignScan(node);
  }
  TupleTableSlot* const slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);
  pg::boundary([=] { DeviceNode::of(node).next(slot); });
  return slot;
}

// In rechecking a locked row, the executor may take a node of no table for a join, and ask this.
bool recheck(ForeignScanState* node, TupleTableSlot* /*slot*/) {
  return !gives_totals(node) || !TTS_EMPTY(iterate(node));
}

void rescan(ForeignScanState* node) {
  if (runs_on_device(node)) {
    DeviceNode::of(node).rescan();
  } else {
    plain.ReScanForeignScan(node);
  }
}

void end(ForeignScanState* node) {
  if (runs_on_device(node)) {
    DeviceNode::of(node).end();
  } else {
    note_size(gstore::Scan::of(node).store()->id, gstore::Scan::of(node).rows_in_store());
    plain.EndForeignScan(node);
  }
}

void explain(ForeignScanState* node, ExplainState* output) {
  if (runs_on_device(node)) {
    DeviceNode::of(node).explain(output);
  } else {
    plain.ExplainForeignScan(node, output);
  }
}

Datum handler(FunctionCallInfo /*fcinfo*/) {
  FdwRoutine& routine = *pg::call([] { return makeNode(FdwRoutine); });
  gstore::add_planning(routine);
  gstore::add_scanning(routine);
  gstore::add_modifying(routine);
  gstore::add_sampling(routine);
  plain = routine;
  routine.GetForeignPaths = add_row_path;
  routine.GetForeignUpperPaths = add_totals_path;
  routine.GetForeignPlan = make_plan;
  routine.BeginForeignScan = begin;
  routine.IterateForeignScan = iterate;
  routine.RecheckForeignScan = recheck;
  routine.ReScanForeignScan = rescan;
  routine.EndForeignScan = end;
  routine.ExplainForeignScan = explain;
  PG_RETURN_POINTER(&routine);
}

}  // namespace

const FdwRoutine& plain_routines() { return plain; }

PLCUDA_EXPORT_FUNCTION(plcuda_gstore_handler, handler)

}  // namespace plcuda::pushdown
