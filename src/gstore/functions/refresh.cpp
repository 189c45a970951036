// gstore_create, gstore_refresh and gstore_compact.
#include <algorithm>

#include "base/text.hpp"
#include "gstore/functions/source_query.hpp"
#include "gstore/privileges.hpp"
#include "gstore/upkeep.hpp"
#include "pg/local_state.hpp"
#include "pg/sql.hpp"
#include "pg/values.hpp"
#include "pg/versions.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <tcop/utility.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/regproc.h>
}

namespace plcuda::gstore {
namespace {

// A column that the query does not fill gets its default.
std::string insertion(const Store& store, const SourceQuery& query) {
  std::string targets;
  std::string values;
  for (const Column& column : store.columns) {
    const std::string& wanted = column.query_column ? *column.query_column : column.name;
    const auto output =
        std::find_if(query.outputs.begin(), query.outputs.end(),
                     [&](const auto& candidate) { return candidate.name == wanted; });
    if (!column.is_dropped() && output != query.outputs.end()) {
      add_item(targets, pg::quote_name(column.name));
      add_item(values, fmt::format("c{}", output - query.outputs.begin()));
    } else if (column.query_column) {
      throw Error(sqlstate::undefined_column, R"(the query of table "{}" has no column "{}")",
                  store.name, wanted)
          .hint(R"(Change option "query_column" of column "{}".)", column.name);
    }
  }
  if (targets.empty()) {
    throw Error(sqlstate::undefined_column, "the query of table \"{}\" has none of its columns",
                store.name);
  }
  return fmt::format("INSERT INTO {} ({}) SELECT {} FROM ({}) AS source ({})",
                     pg::relation_name(store.id), targets, values, query.text,
                     query.column_aliases());
}

uint64_t fill(const Store& store, const SourceQuery& query) {
  uint64_t rows = 0;
  replace_rows(store, [&] { rows = pg::execute(insertion(store, query)); });
  return rows;
}

Datum create(FunctionCallInfo fcinfo) {
  const std::string name = pg::string_of(PG_GETARG_DATUM(0));
  const SourceQuery query(pg::string_of(PG_GETARG_DATUM(1)));
  std::string columns;
  for (const SourceQuery::Output& output : query.outputs) {
    add_item(columns, fmt::format("{} {} OPTIONS (query_column {}){}", pg::quote_name(output.name),
                                  output.type, pg::quote_text(output.name), output.collation));
  }

  const RangeVar* const table =
      pg::call([&] { return makeRangeVarFromNameList(pg::parse_qualified_name(name.c_str())); });
  const Oid schema = pg::call([=] { return RangeVarGetCreationNamespace(table); });
  pg::execute(fmt::format(
      "CREATE FOREIGN TABLE {} ({}) SERVER gstore_fdw OPTIONS (query {})", pg::call([=] {
        return quote_qualified_identifier(get_namespace_name(schema), table->relname);
      }),
      columns, pg::quote_text(query.text)));
  const Oid id = pg::call([=] { return get_relname_relid(table->relname, schema); });
  fill(*Store::open(id, RowExclusiveLock), query);
  PG_RETURN_OID(id);
}

// The check comes before the lock, so that nobody else can make the owner's work wait.
std::shared_ptr<const Store> open_as_owner(FunctionCallInfo fcinfo, const char* function) {
  pg::call([function] { PreventCommandIfReadOnly(function); });
  require_ownership(PG_GETARG_OID(0));
  return Store::open(PG_GETARG_OID(0), RowExclusiveLock);
}

Datum refresh(FunctionCallInfo fcinfo) {
  const std::shared_ptr<const Store> store = open_as_owner(fcinfo, "gstore_refresh()");
  if (!store->options.query) {
    throw Error(sqlstate::object_not_in_prerequisite_state,
                "table \"{}\" has no query to refresh it from", store->name)
        .hint("Create it with plcuda.gstore_create, or add the option \"query\".");
  }

  const Oid owner = pg::OpenRelation(store->id, NoLock)->rd_rel->relowner;
  uint64_t rows = 0;
  pg::run_as(owner, SECURITY_RESTRICTED_OPERATION,
             [&] { rows = fill(*store, SourceQuery(*store->options.query)); });
  PG_RETURN_INT64(rows);
}

Datum compact_store(FunctionCallInfo fcinfo) {
  PG_RETURN_INT64(compact(open_as_owner(fcinfo, "gstore_compact()")));
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_gstore_create, create)
PLCUDA_EXPORT_FUNCTION(plcuda_gstore_refresh, refresh)
PLCUDA_EXPORT_FUNCTION(plcuda_gstore_compact, compact_store)

}  // namespace plcuda::gstore
