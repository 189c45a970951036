// Aggregates go to the device whole or not at all, with all the conditions.
#include "pg/lists.hpp"
#include "pg/versions.hpp"
#include "pushdown/plans.hpp"
#include "pushdown/shape.hpp"

extern "C" {
#include <optimizer/optimizer.h>
#include <optimizer/pathnode.h>
#include <optimizer/planmain.h>
#include <optimizer/tlist.h>
#include <parser/parsetree.h>
}

namespace plcuda::pushdown {
namespace {

bool is_one_group_of_a_store(const PlannerInfo* root, RelOptInfo* table) {
  return root->parse->groupClause == NIL && root->parse->groupingSets == NIL &&
         table->reloptkind == RELOPT_BASEREL && !planner_rt_fetch(table->relid, root)->inh &&
         !IS_DUMMY_REL(table);
}

bool fits_one_kernel(const List* conditions, const List* aggregates) {
  Shape shape(channel::QueryMode::totals);
  const std::vector tests = pg::items<RestrictInfo>(conditions);
  const std::vector targets = pg::items<TargetEntry>(aggregates);
  return std::all_of(tests.begin(), tests.end(),
                     [&](const RestrictInfo* test) { return shape.add_condition(test->clause); }) &&
         std::all_of(targets.begin(), targets.end(), [&](const TargetEntry* target) {
           return IsA(target->expr, Aggref) && shape.add_aggregate(pg::as<Aggref>(target->expr));
         });
}

}  // namespace

void add_totals_path(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* table,
                     RelOptInfo* result, void* extra) {
  if (stage != UPPERREL_GROUP_AGG || !is_one_group_of_a_store(root, table) ||
      !is_for_device(root, table)) {
    return;
  }
  auto* const having = reinterpret_cast<List*>(static_cast<GroupPathExtraData*>(extra)->havingQual);
  List* const aggregates = add_to_flat_tlist(
      NIL, pull_var_clause(pg::node(list_concat_copy(result->reltarget->exprs, having)),
                           PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS));
  if (aggregates == NIL ||
      !pg::boundary([=] { return fits_one_kernel(table->baserestrictinfo, aggregates); })) {
    return;
  }
  const AggClauseCosts free{};
  AggPath* const standby = create_agg_path(root, result, make_standby_path(root, table),
                                           make_pathtarget_from_tlist(aggregates), AGG_PLAIN,
                                           AGGSPLIT_SIMPLE, NIL, NIL, &free, 1);
  // It is never dearer than a plan that has PostgreSQL total the rows.
  const Cost cost = std::min(kernel_cost(table), table->cheapest_total_path->total_cost / 2);
  add_path(result, pg::foreign_path_of_one_row(root, result, cost, &standby->path,
                                               list_make2(aggregates, having)));
}

ForeignScan* make_totals_plan(ForeignPath* path, List* targets, Plan* standby) {
  // Conditions that use no column have been given a node of their own.
  if (const Plan* const gate = outerPlan(standby); IsA(gate, Result)) {
    Plan* const scan = outerPlan(standby) = outerPlan(gate);
    scan->qual =
        list_concat_copy(reinterpret_cast<List*>(pg::as<Result>(gate).resconstantqual), scan->qual);
  }
  return make_foreignscan(targets, static_cast<List*>(lsecond(path->fdw_private)), 0, NIL, NIL,
                          static_cast<List*>(linitial(path->fdw_private)), NIL, standby);
}

}  // namespace plcuda::pushdown
