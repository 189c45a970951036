// A node that runs on the device has the ordinary plan below it, as its standby. That plan answers
// where the device cannot, and its expressions are what the kernel is made from:
//
//   rows:    ForeignScan -> ForeignScan with all conditions, whose targets are the pushed outputs
//   totals:  ForeignScan of no table -> Agg, whose targets are the aggregates -> ForeignScan
#pragma once

#include "pg/trees.hpp"

extern "C" {
#include <foreign/fdwapi.h>
}

namespace plcuda::pushdown {

inline bool runs_on_device(const ForeignScanState* node) {
  return outerPlan(node->ss.ps.plan) != nullptr;
}

// The fdw_private of a node for rows.
struct RowPlan {
  static RowPlan of(const ForeignScan& plan) {
    return {static_cast<List*>(linitial(plan.fdw_private)),
            static_cast<List*>(lsecond(plan.fdw_private))};
  }
  List* as_list() const { return list_make2(attributes, pushed); }

  List* attributes;  // As for a plain scan, leaving out what only pushed conditions need.
  List* pushed;      // Positions among the standby's conditions.
};

// The wrapper's callbacks as they are without pushdown.
const FdwRoutine& plain_routines();

// The rest are called by the planner, and may raise.

bool is_for_device(const PlannerInfo* root, const RelOptInfo* table);
Cost kernel_cost(const RelOptInfo* table);

void add_row_path(PlannerInfo* root, RelOptInfo* table, Oid id);
ForeignScan* make_row_plan(PlannerInfo* root, RelOptInfo* table, Oid id, ForeignPath* path,
                           List* targets, List* conditions, Plan* outer);

// One that make_row_plan() leaves plain.
Path* make_standby_path(PlannerInfo* root, RelOptInfo* table);

void add_totals_path(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* table,
                     RelOptInfo* result, void* extra);
ForeignScan* make_totals_plan(ForeignPath* path, List* targets, Plan* standby);

// Nothing else would tell a cached plan that its store is no longer small.
void note_size(Oid store, int64_t rows);

}  // namespace plcuda::pushdown
