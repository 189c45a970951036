#include "gstore/store.hpp"

#include <unordered_map>

#include "gstore/column_types.hpp"
#include "pg/catalog.hpp"
#include "pg/relation.hpp"
#include "pg/versions.hpp"

extern "C" {
#include <access/reloptions.h>
#include <access/xlog.h>
#include <catalog/pg_foreign_data_wrapper.h>
#include <catalog/pg_foreign_server.h>
#include <catalog/pg_foreign_table.h>
#include <catalog/pg_type.h>
#include <common/hashfn.h>
#include <foreign/foreign.h>
#include <parser/scansup.h>
#include <storage/lmgr.h>
#include <utils/inval.h>
#include <utils/lsyscache.h>
}

namespace plcuda::gstore {
namespace {

std::unordered_map<Oid, std::shared_ptr<const Store>> cache;

void forget(Datum /*unused*/, Oid relation) {
  if (OidIsValid(relation)) {
    cache.erase(relation);
  } else {
    cache.clear();
  }
}

Column describe_column(Oid store, const FormData_pg_attribute& attribute) {
  Column column{};
  if (attribute.attisdropped) {
    return column;
  }
  if (pg::is_virtual(attribute)) {
    // Functions would find it NULL in the image.
    throw Error(sqlstate::feature_not_supported,
                "column \"{}\" of a gstore_fdw table cannot be virtual", NameStr(attribute.attname))
        .hint("Add STORED to its definition.");
  }
  const ColumnOptions options(
      pg::call([&] { return GetForeignColumnOptions(store, attribute.attnum); }));
  column.name = NameStr(attribute.attname);
  column.declared_type = attribute.atttypid;
  column.type_modifier = attribute.atttypmod;
  column.by_value = attribute.attbyval;
  column.query_column = options.query_column;
  pg::call([&] {
    column.type = getBaseTypeAndTypmod(attribute.atttypid, &column.type_modifier);
    column.layout = layout_of(column.type);
    column.is_typed = !is_portable(column.type);
    column.compressed = options.compressed && get_typstorage(column.type) != TYPSTORAGE_PLAIN;
  });
  return column;
}

uint64_t hash_layout(const std::vector<Column>& columns) {
  std::string text;
  for (const Column& column : columns) {
    text += fmt::format("{} {} {} {}{}", column.type, column.type_modifier, column.compressed,
                        column.name, '\0');
  }
  return hash_bytes_extended(reinterpret_cast<const unsigned char*>(text.data()),
                             static_cast<int>(text.size()), 0);
}

Store describe(Oid id) {
  require_store(id);
  const pg::OpenRelation table(id, NoLock);
  if (table->rd_rel->relpersistence == RELPERSISTENCE_TEMP) {
    // Nothing would clear its rows away when the session ends.
    throw Error(sqlstate::feature_not_supported, "a gstore_fdw table cannot be temporary")
        .hint("Create it in an ordinary schema, with OPTIONS (durable 'false').");
  }
  std::vector<Column> columns;
  columns.reserve(table->rd_att->natts);
  for (int i = 0; i < table->rd_att->natts; ++i) {
    columns.push_back(describe_column(id, *TupleDescAttr(table->rd_att, i)));
  }
  const uint64_t layout_hash = hash_layout(columns);
  return {id, RelationGetRelationName(table),
          TableOptions(pg::call([id] { return GetForeignTable(id)->options; })), std::move(columns),
          layout_hash};
}

// Any wrapper with our handler will do, under whatever name.
bool is_our_server(Oid server) {
  return pg::call([server] {
    const Oid wrapper = pg::cached_oid(FOREIGNSERVEROID, server, Anum_pg_foreign_server_srvfdw);
    return pg::is_c_function(
        pg::cached_oid(FOREIGNDATAWRAPPEROID, wrapper, Anum_pg_foreign_data_wrapper_fdwhandler),
        "plcuda_gstore_handler");
  });
}

}  // namespace

std::shared_ptr<const Store> Store::open(Oid id, LOCKMODE lock) {
  static bool watching = false;
  pg::call([&] {
    if (!watching) {
      CacheRegisterRelcacheCallback(forget, 0);
      watching = true;
    }
    LockRelationOid(id, lock);
  });
  const auto cached = cache.find(id);
  auto store = cached != cache.end() ? cached->second : std::make_shared<const Store>(describe(id));
  cache.try_emplace(id, store);
  if (!is_readable(store->location())) {
    throw Error(sqlstate::feature_not_supported, "cannot read table \"{}\" during recovery",
                store->name)
        .detail("It is not durable, so its rows are only on the primary server.");
  }
  return store;
}

size_t Store::find_column(std::string column) const {
  // An overlong name was cut in the same way when the column was created.
  truncate_identifier(column.data(), static_cast<int>(column.size()), false);
  const std::string_view wanted = column.c_str();  // NOLINT(readability-redundant-string-cstr)
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!columns[i].is_dropped() && columns[i].name == wanted) {
      return i;
    }
  }
  throw Error(sqlstate::undefined_column, R"(column "{}" of relation "{}" does not exist)", wanted,
              name);
}

bool is_store(Oid relation) {
  return is_our_server(pg::call(
      [=] { return pg::cached_oid(FOREIGNTABLEREL, relation, Anum_pg_foreign_table_ftserver); }));
}

void require_store(Oid relation) {
  if (is_store(relation)) {
    return;
  }
  if (const char* const name = pg::call([=] { return get_rel_name(relation); })) {
    throw Error(sqlstate::wrong_object_type, "\"{}\" is not a gstore_fdw table", name);
  }
  throw Error(sqlstate::undefined_table, "gstore_fdw table with OID {} does not exist", relation);
}

std::vector<ListedStore> list_stores() {
  std::vector<ListedStore> stores;
  pg::search_catalog({ForeignTableRelationId}, [&](HeapTuple row, TupleDesc columns) {
    const auto& table = pg::form_of<FormData_pg_foreign_table>(row);
    if (is_our_server(table.ftserver)) {
      bool is_null = false;
      const Datum array = heap_getattr(row, Anum_pg_foreign_table_ftoptions, columns, &is_null);
      const TableOptions options(is_null ? NIL : untransformRelOptions(array));
      stores.push_back({{table.ftrelid, options.durable}, options.resident});
    }
  });
  return stores;
}

bool is_readable(Location location) { return location.durable || !RecoveryInProgress(); }

}  // namespace plcuda::gstore
