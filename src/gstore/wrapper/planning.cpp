// The plain path: read the columns that the query needs, and let the executor filter.
#include "gstore/row_reader.hpp"
#include "gstore/wrapper/routines.hpp"
#include "pg/versions.hpp"

extern "C" {
#include <access/sysattr.h>
#include <catalog/pg_type.h>
#include <nodes/makefuncs.h>
#include <optimizer/appendinfo.h>
#include <optimizer/cost.h>
#include <optimizer/inherit.h>
#include <optimizer/optimizer.h>
#include <optimizer/pathnode.h>
#include <optimizer/plancat.h>
#include <optimizer/planmain.h>
#include <optimizer/restrictinfo.h>
}

namespace plcuda::gstore {
namespace {

// What the executor takes the unassigned columns of an updated row from.
bool is_old_row(const Node* node) {
  const auto* const var = reinterpret_cast<const Var*>(node);
  return IsA(node, Var) && var->varattno == InvalidAttrNumber && var->vartype == RECORDOID;
}

// In the form of pull_varattnos(). An UPDATE of an embedding need not read the one it replaces.
Bitmapset* needed_attributes(PlannerInfo* root, RelOptInfo* table, List* conditions) {
  const bool skips_assigned =
      root->parse->commandType == CMD_UPDATE &&
      bms_is_member(static_cast<int>(table->relid), root->all_result_relids) &&
      !has_row_triggers(root, table->relid, CMD_UPDATE) && !pg::may_return_old_row(*root->parse);
  Bitmapset* needed = nullptr;
  pull_varattnos(reinterpret_cast<Node*>(extract_actual_clauses(conditions, false)), table->relid,
                 &needed);
  for (int i = 0; i < list_length(table->reltarget->exprs); ++i) {
    auto* const output = static_cast<Node*>(list_nth(table->reltarget->exprs, i));
    if (skips_assigned && is_old_row(output)) {
      Bitmapset* const all = bms_add_range(nullptr, 1 - FirstLowInvalidHeapAttributeNumber,
                                           table->max_attr - FirstLowInvalidHeapAttributeNumber);
      needed = bms_join(needed, bms_del_members(all, get_rel_all_updated_cols(root, table)));
    } else {
      pull_varattnos(output, table->relid, &needed);
    }
  }
  return needed;
}

void estimate_size(PlannerInfo* root, RelOptInfo* table, Oid id) {
  const storage::Totals totals = pg::boundary([id] {
    return totals_as_of(Store::open(id, AccessShareLock)->location(), snapshot_of_caller());
  });
  table->tuples = static_cast<double>(totals.live_rows);
  table->pages = totals.bytes / BLCKSZ;
  set_baserel_size_estimates(root, table);
}

void add_paths(PlannerInfo* root, RelOptInfo* table, Oid /*id*/) {
  const double columns_read =
      bms_num_members(needed_attributes(root, table, table->baserestrictinfo));
  const double share = std::min(1.0, columns_read / std::max<int>(table->max_attr, 1));
  const Cost startup = table->baserestrictcost.startup;
  const Cost total = startup + seq_page_cost * (1 + share * table->pages) +
                     (cpu_tuple_cost + table->baserestrictcost.per_tuple) * table->tuples;
  add_path(table, pg::foreign_scan_path(root, table, startup, total, table->lateral_relids, NIL));
}

// The plan carries the attributes to read, as a list of the set's members.
ForeignScan* make_plan(PlannerInfo* root, RelOptInfo* table, Oid /*id*/, ForeignPath* /*path*/,
                       List* targets, List* conditions, Plan* outer) {
  const Bitmapset* const needed = needed_attributes(root, table, conditions);
  List* members = NIL;
  for (int member = -1; (member = bms_next_member(needed, member)) >= 0;) {
    members = lappend_int(members, member);
  }
  return make_foreignscan(targets, extract_actual_clauses(conditions, false), table->relid, NIL,
                          members, NIL, NIL, outer);
}

// Core adds the old row for UPDATE and for triggers, but not for DELETE ... RETURNING.
void add_row_identity(PlannerInfo* root, Index target, RangeTblEntry* /*entry*/,
                      Relation /*table*/) {
  const auto number = static_cast<int>(target);
  add_row_identity_var(root,
                       makeVar(number, SelfItemPointerAttributeNumber, TIDOID, -1, InvalidOid, 0),
                       target, "ctid");
  if (root->parse->commandType == CMD_DELETE && root->parse->returningList != NIL) {
    add_row_identity_var(root, makeVar(number, InvalidAttrNumber, RECORDOID, -1, InvalidOid, 0),
                         target, "wholerow");
  }
}

}  // namespace

void add_planning(FdwRoutine& routine) {
  routine.GetForeignRelSize = estimate_size;
  routine.GetForeignPaths = add_paths;
  routine.GetForeignPlan = make_plan;
  routine.AddForeignUpdateTargets = add_row_identity;
}

}  // namespace plcuda::gstore
