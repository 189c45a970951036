// All that differs between PostgreSQL 15 and 18. These raise as the functions that they call do.
#pragma once

#include "pg/postgres.hpp"

extern "C" {
#include <access/genam.h>
#include <access/tableam.h>
#include <catalog/pg_class.h>
#include <catalog/pg_constraint.h>
#include <catalog/pg_foreign_server.h>
#include <catalog/pg_proc.h>
#include <commands/explain.h>
#include <commands/trigger.h>
#include <executor/executor.h>
#include <optimizer/optimizer.h>
#include <optimizer/pathnode.h>
#include <storage/lock.h>
#include <utils/acl.h>
#include <utils/backend_status.h>
#include <utils/regproc.h>
#include <utils/snapmgr.h>
#if PG_VERSION_NUM >= 180000
#include <commands/explain_format.h>
#include <commands/explain_state.h>
#endif
}

// An argument that a function has had since that version, with the comma before it.
#if PG_VERSION_NUM >= 160000
#define SINCE_16(argument) , argument
#else
#define SINCE_16(argument)
#endif
#if PG_VERSION_NUM >= 170000
#define SINCE_17(argument) , argument
#else
#define SINCE_17(argument)
#endif
#if PG_VERSION_NUM >= 180000
#define SINCE_18(argument) , argument
#else
#define SINCE_18(argument)
#endif

namespace plcuda::pg {

inline List* parse_qualified_name(const char* name) {
  return stringToQualifiedNameList(name SINCE_16(nullptr));
}

inline bool holds_lock(const LOCKTAG& tag, LOCKMODE mode) {
  return LockHeldByMe(&tag, mode SINCE_17(false));
}

inline void make_trigger_fire_always(Relation table, const char* name) {
  EnableDisableTrigger(table, name SINCE_16(InvalidOid), TRIGGER_FIRES_ALWAYS,
                       false SINCE_16(false), ShareRowExclusiveLock);
}

inline Oid primary_key_index(Relation table) {
  return RelationGetPrimaryKeyIndex(table SINCE_18(false));
}

inline IndexScanDesc begin_index_scan(Relation table, Relation index, Snapshot snapshot, int keys) {
  return index_beginscan(table, index, snapshot SINCE_18(nullptr), keys, 0);
}

inline void insert_index_entries(ResultRelInfo* indexes, TupleTableSlot* row, EState* executor) {
  ExecInsertIndexTuples(indexes, row, executor, false, false, nullptr, NIL SINCE_16(false));
}

inline ::Path* foreign_scan_path(PlannerInfo* root, RelOptInfo* table, Cost startup, Cost total,
                                 Relids required_outer, List* notes) {
  return &create_foreignscan_path(root, table, nullptr, table->rows SINCE_18(0), startup, total,
                                  NIL, required_outer, nullptr SINCE_17(NIL), notes)
              ->path;
}

inline ::Path* foreign_path_of_one_row(PlannerInfo* root, RelOptInfo* result, Cost cost,
                                       ::Path* outer, List* notes) {
  return &create_foreign_upper_path(root, result, result->reltarget, 1 SINCE_18(0), cost, cost, NIL,
                                    outer SINCE_17(NIL), notes)
              ->path;
}

#if PG_VERSION_NUM >= 160000

inline bool owns_table(Oid table) {
  return object_ownercheck(RelationRelationId, table, GetUserId());
}

inline AclResult check_execute(Oid function) {
  return object_aclcheck(ProcedureRelationId, function, GetUserId(), ACL_EXECUTE);
}

inline AclResult check_server_usage(Oid server, Oid role) {
  return object_aclcheck(ForeignServerRelationId, server, role, ACL_USAGE);
}

inline const PgBackendStatus& backend_status(int index) {
  return pgstat_get_local_beentry_by_index(index)->backendStatus;
}

// True if the row needs new index entries.
inline bool update_row(Relation table, ItemPointerData address, TupleTableSlot* row) {
  TU_UpdateIndexes indexes = TU_None;
  simple_table_tuple_update(table, &address, row, SnapshotAny, &indexes);
  return indexes == TU_All;
}

inline void set_scanned_table(ForeignScan& scan, const RelOptInfo& table) {
  scan.fs_relids = scan.fs_base_relids = table.relids;
  scan.checkAsUser = table.userid;
}

inline AlterTableType kind_of(const AlterTableCmd& step) { return step.subtype; }

template <class AddFields>
void raise_or_save(Node* context, const AddFields& add_fields) {
  errsave(context, add_fields());
}

#else

inline bool owns_table(Oid table) { return pg_class_ownercheck(table, GetUserId()); }

inline AclResult check_execute(Oid function) {
  return pg_proc_aclcheck(function, GetUserId(), ACL_EXECUTE);
}

inline AclResult check_server_usage(Oid server, Oid role) {
  return pg_foreign_server_aclcheck(server, role, ACL_USAGE);
}

inline const PgBackendStatus& backend_status(int index) {
  return pgstat_fetch_stat_local_beentry(index)->backendStatus;
}

inline bool update_row(Relation table, ItemPointerData address, TupleTableSlot* row) {
  bool has_moved = false;
  simple_table_tuple_update(table, &address, row, SnapshotAny, &has_moved);
  return has_moved;
}

inline void set_scanned_table(ForeignScan& scan, const RelOptInfo& table) {
  scan.fs_relids = table.relids;
}

inline AlterTableType kind_of(const AlterTableCmd& step) {
  switch (step.subtype) {
    case AT_AddColumnRecurse:
      return AT_AddColumn;
    case AT_AddConstraintRecurse:
      return AT_AddConstraint;
    case AT_ValidateConstraintRecurse:
      return AT_ValidateConstraint;
    default:
      return step.subtype;
  }
}

template <class AddFields>
void raise_or_save(Node* /*context*/, const AddFields& add_fields) {
  ereport(ERROR, add_fields());
}

#endif

#if PG_VERSION_NUM >= 170000
inline bool sets_expression(AlterTableType step) { return step == AT_SetExpression; }
#else
inline bool sets_expression(AlterTableType /*step*/) { return false; }
#endif

#if PG_VERSION_NUM >= 180000

inline bool is_virtual(const FormData_pg_attribute& column) {
  return column.attgenerated == ATTRIBUTE_GENERATED_VIRTUAL;
}

// Of a row of pg_constraint, or 0 if it is of another kind.
inline AttrNumber not_null_column(HeapTuple constraint) {
  return reinterpret_cast<Form_pg_constraint>(GETSTRUCT(constraint))->contype == CONSTRAINT_NOTNULL
             ? extractNotNullColumn(constraint)
             : AttrNumber{0};
}

inline bool may_return_old_row(const Query& query) {
  return contain_vars_returning_old_or_new(reinterpret_cast<Node*>(query.returningList));
}

#else

inline bool is_virtual(const FormData_pg_attribute& /*column*/) { return false; }
inline AttrNumber not_null_column(HeapTuple /*constraint*/) { return 0; }
inline bool may_return_old_row(const Query& /*query*/) { return false; }

#endif

}  // namespace plcuda::pg

#undef SINCE_16
#undef SINCE_17
#undef SINCE_18
