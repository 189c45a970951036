#include "gstore/ddl/validation.hpp"

#include "gstore/column_types.hpp"
#include "gstore/row_reader.hpp"
#include "pg/catalog.hpp"
#include "pg/versions.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/pg_constraint.h>
#include <catalog/pg_type.h>
#include <executor/executor.h>
#include <nodes/makefuncs.h>
#include <optimizer/optimizer.h>
#include <parser/parse_coerce.h>
#include <utils/builtins.h>
#include <utils/inval.h>
#include <utils/partcache.h>
}

namespace plcuda::gstore {
namespace {

// A row passes unless the expression is false.
struct Condition {
  Expr* expression;
  Error violation;
  ExprState* prepared = nullptr;
};

Expr* test_for_null(Expr* value, NullTestType type) {
  NullTest* const test = makeNode(NullTest);
  test->arg = value;
  test->nulltesttype = type;
  test->location = -1;
  return &test->xpr;
}

void add_column_conditions(const Store& store, TupleDesc attributes, const Checks& checks,
                           std::vector<Condition>& conditions) {
  for (const size_t index : all_columns(store)) {
    const Column& column = store.columns[index];
    const FormData_pg_attribute& attribute = *TupleDescAttr(attributes, index);
    Expr* const value = pg::call([&] {
      return &makeVar(1, attribute.attnum, attribute.atttypid, attribute.atttypmod,
                      attribute.attcollation, 0)
                  ->xpr;
    });
    const auto is_null = [&] {
      return Error(sqlstate::not_null_violation,
                   R"(column "{}" of relation "{}" contains null values)", column.name, store.name);
    };
    const bool is_added = checks.added_columns.contains(column.name);
    if (attribute.attnotnull && (is_added || checks.not_null_columns.contains(column.name))) {
      conditions.push_back(
          {pg::call([&] { return test_for_null(value, IS_NOT_NULL); }), is_null()});
    }
    const Oid domain = is_added ? column.declared_type : checks.domain;
    if (domain != column.type && pg::call([&] { return rests_on(column.declared_type, domain); })) {
      // The cast raises the domain's own error, and the condition then holds either way.
      Expr* const cast_succeeds = pg::call([&] {
        auto* const cast = reinterpret_cast<Expr*>(
            coerce_to_domain(reinterpret_cast<Node*>(value), column.type, -1, domain,
                             COERCION_IMPLICIT, COERCE_IMPLICIT_CAST, -1, false));
        return makeBoolExpr(
            OR_EXPR, list_make2(test_for_null(cast, IS_NOT_NULL), test_for_null(value, IS_NULL)),
            -1);
      });
      conditions.push_back({cast_succeeds, is_null()});
    }
  }
}

// Since version 18, a NOT NULL can be among them.
void add_new_constraints(const Store& store, Checks& checks, std::vector<Condition>& conditions) {
  pg::search_catalog(
      {ConstraintRelationId, ConstraintRelidTypidNameIndexId, Anum_pg_constraint_conrelid,
       store.id},
      [&](HeapTuple row, TupleDesc columns) {
        const auto& constraint = pg::form_of<FormData_pg_constraint>(row);
        if (!constraint.convalidated || !pg::is_ours(row)) {
          return;
        }
        if (const AttrNumber column = pg::not_null_column(row)) {
          checks.not_null_columns.insert(store.columns.at(column - 1).name);
        } else if (constraint.contype == CONSTRAINT_CHECK) {
          auto* const check =
              reinterpret_cast<Expr*>(pg::tree_in(row, columns, Anum_pg_constraint_conbin));
          conditions.push_back(
              {check, Error(sqlstate::check_violation,
                            R"(check constraint "{}" of relation "{}" is violated by some row)",
                            NameStr(constraint.conname), store.name)});
        }
      });
}

void add_partition_bounds(const Store& store, Relation table, std::vector<Condition>& conditions) {
  Expr* const bounds = pg::call([table] {
    // Core does not tell a partition of a default partition that its bounds have changed.
    CacheInvalidateRelcache(table);
    CommandCounterIncrement();
    return make_ands_explicit(RelationGetPartitionQual(table));
  });
  conditions.push_back(
      {bounds,
       Error(sqlstate::check_violation,
             "partition constraint of relation \"{}\" is violated by some row", store.name)});
}

}  // namespace

void validate_rows(Oid id, Checks checks) {
  const std::shared_ptr<const Store> store = Store::open(id, ShareLock);
  const pg::OpenRelation table(id, NoLock);
  std::vector<Condition> conditions;
  if (checks.new_constraints) {
    add_new_constraints(*store, checks, conditions);
  }
  add_column_conditions(*store, table->rd_att, checks, conditions);
  if (checks.partition) {
    add_partition_bounds(*store, table.get(), conditions);
  }
  if (conditions.empty()) {
    return;
  }

  Bitmapset* attributes = nullptr;
  EState* const executor = pg::call([&] {
    EState* const created = CreateExecutorState();
    for (Condition& condition : conditions) {
      pull_varattnos(reinterpret_cast<Node*>(condition.expression), 1, &attributes);
      condition.prepared = ExecPrepareExpr(condition.expression, created);
    }
    return created;
  });
  RowReader rows(State::latest(store), columns_in(*store, attributes));
  pg::call([&] {
    ExprContext* const context = GetPerTupleExprContext(executor);
    TupleTableSlot* const row = MakeSingleTupleTableSlot(table->rd_att, &TTSOpsVirtual);
    context->ecxt_scantuple = row;
    for (; rows.next(ExecClearTuple(row)); ResetExprContext(context)) {
      CHECK_FOR_INTERRUPTS();
      row->tts_tableOid = id;
      for (const Condition& condition : conditions) {
        if (!ExecCheck(condition.prepared, context)) {
          throw Error(condition.violation);
        }
      }
    }
    ExecDropSingleTupleTableSlot(row);
    FreeExecutorState(executor);
  });
}

}  // namespace plcuda::gstore
