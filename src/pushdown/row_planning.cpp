// Divides a scan's conditions and outputs between the device and PostgreSQL.
#include "pg/lists.hpp"
#include "pg/relation.hpp"
#include "pg/versions.hpp"
#include "pushdown/plans.hpp"
#include "pushdown/shape.hpp"

extern "C" {
#include <access/sysattr.h>
#include <nodes/makefuncs.h>
#include <optimizer/optimizer.h>
#include <optimizer/pathnode.h>
#include <optimizer/restrictinfo.h>
#include <optimizer/tlist.h>
}

namespace plcuda::pushdown {
namespace {

struct Division {
  List* pushed_positions = NIL;
  List* pushed = NIL;  // Of RestrictInfo.
  List* local = NIL;   // Likewise.
  List* outputs = NIL;
};

class Divider {
 public:
  // The conditions are in the order in which PostgreSQL would test them.
  void add_conditions(const List* conditions) {
    int position = 0;
    for (RestrictInfo* const condition : pg::items<RestrictInfo>(conditions)) {
      if (condition->pseudoconstant) {
        continue;  // A node above tests it.
      }
      if (is_allowed(*condition) && shape_.add_condition(condition->clause)) {
        append(division_.pushed, condition);
        pg::call([&] {
          division_.pushed_positions = lappend_int(division_.pushed_positions, position);
        });
      } else {
        append(division_.local, condition);
        local_security_level_ = std::min(local_security_level_, condition->security_level);
      }
      ++position;
    }
  }

  void add_outputs(const PlannerInfo* root, const List* expressions) {
    if (local_security_level_ >= root->qual_security_level) {
      add_parts_of(expressions);
    }
  }

  const Division& division() const { return division_; }

 private:
  static void append(List*& list, void* item) {
    list = pg::call([&] { return lappend(list, item); });
  }

  // A function that may leak must not see rows that a policy has yet to pass.
  bool is_allowed(const RestrictInfo& condition) const {
    return condition.leakproof || condition.security_level <= local_security_level_;
  }

  // A row function may rely on the conditions to keep some rows from it, and crash or loop on
  // those.
  bool needs_guard(const Node* output) const {
    Shape alone(channel::QueryMode::rows);
    return division_.local != NIL && alone.add_output(output) &&
           !alone.inputs().row_functions.empty();
  }

  // Only parts that are computed for every row: the standby computes them all.
  void add_parts_of(const List* expressions) {
    for (Node* const node : pg::items<Node>(expressions)) {
      pg::call(check_stack_depth);
      if (IsA(node, Var) || is_same_for_every_row(node) ||
          pg::call([&] { return list_member(division_.outputs, node); })) {
        continue;
      }
      if (!needs_guard(node) && shape_.add_output(node)) {
        append(division_.outputs, node);
      } else {
        add_parts_of(pg::call([node] { return operands_of(node); }));
      }
    }
  }

  static const List* operands_of(const Node* node) {
    switch (nodeTag(node)) {
      case T_FuncExpr:
        return pg::as<FuncExpr>(node).args;
      case T_OpExpr:
        return pg::as<OpExpr>(node).args;
      case T_RowExpr:
        return pg::as<RowExpr>(node).args;
      case T_ArrayExpr:
        return pg::as<ArrayExpr>(node).elements;
      case T_CoerceViaIO:
        return list_make1(pg::as<CoerceViaIO>(node).arg);
      default:
        return NIL;
    }
  }

  Shape shape_{channel::QueryMode::rows};
  Division division_;
  Index local_security_level_ = UINT_MAX;
};

// With pushed outputs the scan's tuple is no row of the table, and has no system columns.
bool may_push_outputs(PlannerInfo* root, RelOptInfo* table, List* conditions) {
  Bitmapset* used = nullptr;
  pull_varattnos(pg::node(table->reltarget->exprs), table->relid, &used);
  pull_varattnos(pg::node(extract_actual_clauses(conditions, false)), table->relid, &used);
  const int first = bms_next_member(used, -1);
  return first + FirstLowInvalidHeapAttributeNumber > 0 && root->rowMarks == NIL &&
         root->parse->commandType == CMD_SELECT && !root->parse->hasTargetSRFs &&
         extract_actual_clauses(conditions, true) == NIL;
}

List* as_targets(const List* expressions) {
  List* targets = NIL;
  for (int i = 0; i < list_length(expressions); ++i) {
    targets =
        lappend(targets,
                makeTargetEntry(static_cast<Expr*>(copyObjectImpl(list_nth(expressions, i))),
                                static_cast<AttrNumber>(list_length(targets) + 1), nullptr, false));
  }
  return targets;
}

List* all_columns(const RelOptInfo* table, Oid id) {
  const pg::OpenRelation relation(id, NoLock);
  return pg::call([&] {
    List* columns = NIL;
    for (int i = 0; i < relation->rd_att->natts; ++i) {
      const FormData_pg_attribute& column = *TupleDescAttr(relation->rd_att, i);
      columns = lappend(columns, column.attisdropped
                                     ? pg::node(makeBoolConst(false, true))
                                     : pg::node(makeVar(static_cast<int>(table->relid),
                                                        column.attnum, column.atttypid,
                                                        column.atttypmod, column.attcollation, 0)));
    }
    return columns;
  });
}

// The planner completes only the node that we return.
Plan* make_standby(PlannerInfo* root, RelOptInfo* table, Oid id, ForeignPath* path, List* outputs,
                   List* conditions) {
  ForeignScan* const standby = plain_routines().GetForeignPlan(
      root, table, id, path, as_targets(outputs), conditions, nullptr);
  standby->fs_server = table->serverid;
  pg::set_scanned_table(*standby, *table);
  standby->fsSystemCol = true;
  standby->scan.plan.plan_rows = path->path.rows;
  return &standby->scan.plan;
}

}  // namespace

void add_row_path(PlannerInfo* root, RelOptInfo* table, Oid id) {
  plain_routines().GetForeignPaths(root, table, id);
  if (table->baserestrictinfo == NIL || !is_for_device(root, table)) {
    return;
  }
  List* const pushed = pg::boundary([table] {
    Divider divider;
    divider.add_conditions(table->baserestrictinfo);
    return divider.division().pushed;
  });
  if (pushed != NIL) {
    auto& path = pg::as<Path>(linitial(table->pathlist));
    const Selectivity share = clauselist_selectivity(root, pushed, 0, JOIN_INNER, nullptr);
    path.total_cost =
        path.startup_cost + kernel_cost(table) + share * (path.total_cost - path.startup_cost);
  }
}

Path* make_standby_path(PlannerInfo* root, RelOptInfo* table) {
  return pg::foreign_scan_path(root, table, 0, 0, nullptr, list_make1(makeBoolean(true)));
}

ForeignScan* make_row_plan(PlannerInfo* root, RelOptInfo* table, Oid id, ForeignPath* path,
                           List* targets, List* conditions, Plan* outer) {
  Division division;
  if (path->fdw_private == NIL && is_for_device(root, table)) {
    // With no targets, the planner is about to put in those of the relation.
    const List* const outputs = !may_push_outputs(root, table, conditions) ? NIL
                                : targets != NIL ? get_tlist_exprs(targets, true)
                                                 : table->reltarget->exprs;
    division = pg::boundary([=] {
      Divider divider;
      divider.add_conditions(conditions);
      divider.add_outputs(root, outputs);
      return divider.division();
    });
  }
  if (division.pushed == NIL && division.outputs == NIL) {
    return plain_routines().GetForeignPlan(root, table, id, path, targets, conditions, outer);
  }

  ForeignScan* const plan = plain_routines().GetForeignPlan(
      root, table, id, path, targets, division.local,
      make_standby(root, table, id, path, division.outputs, conditions));
  plan->fdw_private = RowPlan{plan->fdw_private, division.pushed_positions}.as_list();
  if (division.outputs != NIL) {
    List* const columns = pg::boundary([=] { return all_columns(table, id); });
    plan->fdw_scan_tlist = as_targets(list_concat(columns, division.outputs));
  }
  if (root->rowMarks != NIL) {
    plan->fdw_recheck_quals = extract_actual_clauses(conditions, false);
  }
  return plan;
}

}  // namespace plcuda::pushdown
