// INSERT, COPY, UPDATE, DELETE and TRUNCATE.
#include "gstore/images/housekeeping.hpp"
#include "gstore/upkeep.hpp"
#include "gstore/wrapper/routines.hpp"
#include "gstore/writer.hpp"

extern "C" {
#include <executor/executor.h>
}

namespace plcuda::gstore {
namespace {

// An UPDATE may both change a partition and route rows into it, and then the two share this.
struct Modify {
  Writer* writer;
  const ModifyTableState* node;
  AttrNumber ctid_column;
  AttrNumber old_row_column;
};

Modify& modify_of(ResultRelInfo* target) { return *static_cast<Modify*>(target->ri_FdwState); }

void begin_insert(ModifyTableState* node, ResultRelInfo* target) {
  EState* const statement = node->ps.state;
  if ((statement->es_top_eflags & EXEC_FLAG_EXPLAIN_ONLY) != 0) {
    return;
  }
  if (target->ri_FdwState == nullptr) {
    target->ri_FdwState = MemoryContextAllocZero(statement->es_query_cxt, sizeof(Modify));
  }
  modify_of(target).node = node;
  modify_of(target).writer = pg::boundary(
      [=] { return &Writer::open(RelationGetRelid(target->ri_RelationDesc), statement); });
}

void begin(ModifyTableState* node, ResultRelInfo* target, List* /*plan*/, int /*index*/,
           int /*flags*/) {
  begin_insert(node, target);
  if (target->ri_FdwState != nullptr && node->operation != CMD_INSERT) {
    List* const columns = outerPlanState(node)->plan->targetlist;
    modify_of(target).ctid_column = ExecFindJunkAttributeInTlist(columns, "ctid");
    modify_of(target).old_row_column = ExecFindJunkAttributeInTlist(columns, "wholerow");
  }
}

void end(EState* /*statement*/, ResultRelInfo* target) {
  if (target->ri_FdwState != nullptr) {
    pg::boundary([target] { modify_of(target).writer->close(); });
  }
}

bool is_matched(const ModifyTableState& merge, TupleTableSlot* plan_row) {
  const AttrNumber column =
      ExecFindJunkAttributeInTlist(outerPlanState(&merge)->plan->targetlist, "ctid");
  return AttributeNumberIsValid(column) && !slot_attisnull(plan_row, column);
}

// Those of the partitioned table. MERGE does not say which action has routed a row here, and one
// whose match has just been deleted is inserted. So a matched row must pass those of either action.
void check_policies(EState* statement, ResultRelInfo* target, TupleTableSlot* row,
                    TupleTableSlot* plan_row) {
  const ModifyTableState& node = *modify_of(target).node;
  const int actions = node.operation == CMD_MERGE ? node.mt_merge_subcommands : 0;
  if (node.operation == CMD_UPDATE ||
      ((actions & MERGE_UPDATE) != 0 && is_matched(node, plan_row))) {
    ExecWithCheckOptions(WCO_RLS_UPDATE_CHECK, target, row, statement);
  }
  if (node.operation == CMD_INSERT || (actions & MERGE_INSERT) != 0) {
    ExecWithCheckOptions(WCO_RLS_INSERT_CHECK, target, row, statement);
  }
}

// Core leaves all of this to the remote side of a foreign table.
void check_row(EState* statement, ResultRelInfo* target, TupleTableSlot* row,
               TupleTableSlot* plan_row, bool was_routed) {
  Relation table = target->ri_RelationDesc;
  if (table->rd_rel->relispartition && !was_routed) {
    ExecPartitionCheck(target, row, statement, true);
  }
  if (target->ri_WithCheckOptions != NIL) {
    check_policies(statement, target, row, plan_row);
  }
  if (table->rd_att->constr != nullptr) {
    ExecConstraints(target, row, statement);
  }
}

bool remove(ResultRelInfo* target, TupleTableSlot* plan_row, const char* verb) {
  bool is_null = false;
  const Datum ctid = ExecGetJunkAttribute(plan_row, modify_of(target).ctid_column, &is_null);
  if (is_null) {
    elog(ERROR, "ctid is NULL");
  }
  const RowId id = RowId::from(*reinterpret_cast<ItemPointer>(DatumGetPointer(ctid)));
  return pg::boundary([=] { return modify_of(target).writer->remove(id, verb); });
}

TupleTableSlot* add(ResultRelInfo* target, TupleTableSlot* row) {
  pg::boundary([=] { modify_of(target).writer->insert(row); });
  return row;
}

TupleTableSlot* insert_row(EState* statement, ResultRelInfo* target, TupleTableSlot* row,
                           TupleTableSlot* plan_row) {
  const bool trigger_may_have_moved_it =
      target->ri_TrigDesc != nullptr && target->ri_TrigDesc->trig_insert_before_row;
  check_row(statement, target, row, plan_row,
            target->ri_RootResultRelInfo != nullptr && !trigger_may_have_moved_it);
  return add(target, row);
}

TupleTableSlot* update_row(EState* statement, ResultRelInfo* target, TupleTableSlot* row,
                           TupleTableSlot* plan_row) {
  check_row(statement, target, row, plan_row, false);
  return remove(target, plan_row, "updated") ? add(target, row) : nullptr;
}

TupleTableSlot* delete_row(EState* /*statement*/, ResultRelInfo* target, TupleTableSlot* row,
                           TupleTableSlot* plan_row) {
  if (!remove(target, plan_row, "deleted")) {
    return nullptr;
  }
  const AttrNumber column = modify_of(target).old_row_column;
  bool is_null = !AttributeNumberIsValid(column);
  const Datum old_row = is_null ? 0 : ExecGetJunkAttribute(plan_row, column, &is_null);
  if (!is_null) {
    ExecStoreHeapTupleDatum(old_row, row);
  }
  return row;
}

void truncate_tables(List* tables, DropBehavior /*behavior*/, bool /*restart_sequences*/) {
  pg::boundary([tables] {
    for (const RelationData* table : pg::items<RelationData>(tables)) {
      remove_all_rows(*Store::open(table->rd_id, AccessExclusiveLock));
      discard_images(table->rd_id);
    }
  });
}

}  // namespace

void add_modifying(FdwRoutine& routine) {
  routine.BeginForeignModify = begin;
  routine.BeginForeignInsert = begin_insert;
  routine.ExecForeignInsert = insert_row;
  routine.ExecForeignUpdate = update_row;
  routine.ExecForeignDelete = delete_row;
  routine.EndForeignModify = end;
  routine.EndForeignInsert = end;
  routine.ExecForeignTruncate = truncate_tables;
}

}  // namespace plcuda::gstore
