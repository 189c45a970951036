// gstore_merge. It is one statement of ordinary SQL, so privileges, triggers and constraints apply.
#include <algorithm>

#include "base/text.hpp"
#include "gstore/functions/source_query.hpp"
#include "gstore/store.hpp"
#include "pg/local_state.hpp"
#include "pg/relation.hpp"
#include "pg/sql.hpp"
#include "pg/text_arrays.hpp"
#include "pg/values.hpp"

extern "C" {
#include <executor/spi.h>
#include <utils/builtins.h>
#include <utils/guc.h>
#include <utils/lsyscache.h>
#include <utils/reltrigger.h>
#include <utils/typcache.h>
}

namespace plcuda::gstore {
namespace {

// Lists of SQL. The query's columns are c0, c1..., and its keys as the store would hold them k0...
struct Clauses {
  std::string columns, values, assignments;
  std::string casts, keys, target_keys, keys_are_null;
  std::string target_matches, known_matches;

  std::string key_columns;
  size_t key_bytes = 0;
  bool keys_can_be_hashed = true;
};

void add_outputs(const Store& store, const SourceQuery& query, Clauses& sql) {
  std::vector<bool> is_given(store.columns.size());
  for (size_t i = 0; i < query.outputs.size(); ++i) {
    const size_t column = store.find_column(query.outputs[i].name);
    if (is_given[column]) {
      throw Error(sqlstate::duplicate_column, "the query has two columns named \"{}\"",
                  query.outputs[i].name);
    }
    is_given[column] = true;
    const std::string name = pg::quote_name(query.outputs[i].name);
    add_item(sql.columns, name);
    add_item(sql.values, fmt::format("c{}", i));
    add_item(sql.assignments, fmt::format("{} = source.c{}", name, i));
  }
}

void add_key(const Store& store, const SourceQuery& query, const std::string& key, size_t number,
             Clauses& sql) {
  const Column& column = store.columns[store.find_column(key)];
  const auto output =
      std::find_if(query.outputs.begin(), query.outputs.end(),
                   [&](const auto& candidate) { return candidate.name == column.name; });
  if (output == query.outputs.end()) {
    throw Error(sqlstate::undefined_column, "the query lacks the key column \"{}\"", column.name);
  }
  const char* const type =
      pg::call([&] { return format_type_with_typemod(column.type, column.type_modifier); });
  const std::string target = "target." + pg::quote_name(column.name);
  add_item(sql.casts,
           fmt::format("CAST(c{} AS {}) AS k{}", output - query.outputs.begin(), type, number));
  add_item(sql.key_columns, target);
  pg::call([&] {
    sql.key_bytes += get_typavgwidth(column.type, column.type_modifier);
    sql.keys_can_be_hashed &=
        OidIsValid(lookup_type_cache(column.type, TYPECACHE_HASH_PROC)->hash_proc);
  });
  add_item(sql.keys, fmt::format("k{}", number));
  add_item(sql.target_keys, fmt::format("source.k{}", number));
  add_item(sql.keys_are_null, fmt::format("k{} IS NULL", number), " OR ");
  add_item(sql.target_matches, fmt::format("{} = source.k{}", target, number), " AND ");
  add_item(sql.known_matches, fmt::format("known.k{0} = source.k{0}", number), " AND ");
}

// The keys that the store has. A trigger may leave a row out of RETURNING, so then it is read
// again.
std::string known_keys(const Store& store, const Clauses& sql) {
  const TriggerDesc* const triggers = pg::OpenRelation(store.id, NoLock)->trigdesc;
  if (triggers == nullptr || !triggers->trig_update_before_row) {
    return "TABLE updated";
  }
  return fmt::format("SELECT {} FROM source JOIN ONLY {} AS target ON {}", sql.target_keys,
                     pg::relation_name(store.id), sql.target_matches);
}

// Lets the scan drop the other rows before the executor copies each of them for the join. The
// planner hashes such a list only if it expects it to fit in memory, and else searches it each
// time.
std::string early_filter(const SourceQuery& query, const Clauses& sql) {
  constexpr size_t bytes_a_hashed_row = 32;
  const double bytes =
      query.estimate_rows() * static_cast<double>(sql.key_bytes + bytes_a_hashed_row);
  return sql.keys_can_be_hashed && 2 * bytes < static_cast<double>(get_hash_memory_limit())
             ? fmt::format("(({}) IN (SELECT {} FROM source)) IS TRUE", sql.key_columns, sql.keys)
             : "true";
}

struct Outcome {
  Datum written;
  bool has_null_key;
  bool has_repeated_key;
};

// A store has no index, so a nested loop is quadratic as soon as the query is underestimated. The
// settings last only while the statement is planned: triggers and functions run under the caller's.
Outcome run_without_nested_loops(const std::string& statement) {
  return pg::call([&] {
    SPI_connect();
    SPIPlanPtr plan = SPI_prepare(statement.c_str(), 0, nullptr);
    const int level = NewGUCNestLevel();
    pg::set_locally("enable_nestloop", "off");
    // The penalty on a loop that the query cannot do without would set off compilation.
    pg::set_locally("jit", "off");
    ReleaseCachedPlan(SPI_plan_get_cached_plan(plan), nullptr);
    AtEOXact_GUC(true, level);

    if (const int status = SPI_execute_plan(plan, nullptr, nullptr, false, 0); status < 0) {
      elog(ERROR, "could not run a statement: %s", SPI_result_code_string(status));
    }
    Datum values[3];
    bool nulls[3];
    heap_deform_tuple(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, values, nulls);
    SPI_finish();
    return Outcome{values[0], DatumGetBool(values[1]), DatumGetBool(values[2])};
  });
}

Datum merge(FunctionCallInfo fcinfo) {
  const std::shared_ptr<const Store> store = Store::open(PG_GETARG_OID(0), RowExclusiveLock);
  const pg::Texts keys = pg::texts_of(PG_GETARG_DATUM(1));
  const SourceQuery query(pg::string_of(PG_GETARG_DATUM(2)));
  if (keys.empty()) {
    throw Error(sqlstate::invalid_parameter_value, "at least one key column is needed");
  }
  Clauses sql;
  add_outputs(*store, query, sql);
  for (size_t i = 0; i < keys.size(); ++i) {
    add_key(*store, query, pg::require_name(keys[i]), i, sql);
  }

  const Outcome outcome = run_without_nested_loops(fmt::format(
      R"(WITH source AS MATERIALIZED (SELECT *, {casts} FROM ({query}) AS given ({values})),
updated AS (UPDATE ONLY {table} AS target SET {assignments} FROM source
            WHERE {target_matches} AND {early_filter} RETURNING {target_keys}),
known AS ({known}),
inserted AS (INSERT INTO {table} ({columns}) SELECT {values} FROM source
             WHERE NOT EXISTS (SELECT FROM known WHERE {known_matches}) RETURNING 1)
SELECT (SELECT pg_catalog.count(*) FROM updated) + (SELECT pg_catalog.count(*) FROM inserted),
       EXISTS (SELECT FROM source WHERE {keys_are_null}),
       EXISTS (SELECT FROM source GROUP BY {keys} HAVING pg_catalog.count(*) > 1))",
      fmt::arg("table", pg::relation_name(store->id)), fmt::arg("query", query.text),
      fmt::arg("early_filter", early_filter(query, sql)),
      fmt::arg("known", known_keys(*store, sql)), fmt::arg("casts", sql.casts),
      fmt::arg("values", sql.values), fmt::arg("columns", sql.columns),
      fmt::arg("assignments", sql.assignments), fmt::arg("keys", sql.keys),
      fmt::arg("target_keys", sql.target_keys), fmt::arg("target_matches", sql.target_matches),
      fmt::arg("known_matches", sql.known_matches), fmt::arg("keys_are_null", sql.keys_are_null)));
  if (outcome.has_null_key) {
    throw Error(sqlstate::null_value_not_allowed, "the query has a row whose key is null");
  }
  if (outcome.has_repeated_key) {
    throw Error(sqlstate::cardinality_violation, "the query has two rows with the same key")
        .hint("Choose one of them, as with SELECT DISTINCT ON.");
  }
  return outcome.written;
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_gstore_merge, merge)

}  // namespace plcuda::gstore
