#include "gstore/storage/dump_names.hpp"

#include "gstore/store.hpp"
#include "pg/relation.hpp"
#include "pg/sql.hpp"
#include "pg/versions.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <catalog/pg_namespace.h>
#include <replication/logicalworker.h>
#include <storage/lmgr.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
#include <utils/regproc.h>
#include <utils/snapmgr.h>
}

namespace plcuda::gstore::storage {
namespace {

Snapshot snapshot_of_query() {
  return ActiveSnapshotSet() && !HistoricSnapshotActive() ? GetActiveSnapshot() : nullptr;
}

std::string qualified_type_name(Oid type) {
  return pg::call([type] {
    return format_type_extended(type, -1, FORMAT_TYPE_FORCE_QUALIFY | FORMAT_TYPE_ALLOW_INVALID);
  });
}

}  // namespace

std::optional<std::string> dumped_store_name(Oid store) {
  std::optional<std::string> name;
  const auto in_schema = [&](HeapTuple table_row, TupleDesc /*columns*/) {
    const auto& table = pg::form_of<FormData_pg_class>(table_row);
    pg::search_catalog({NamespaceRelationId, NamespaceOidIndexId, Anum_pg_namespace_oid,
                        table.relnamespace, snapshot_of_query()},
                       [&](HeapTuple row, TupleDesc /*columns*/) {
                         name = quote_qualified_identifier(
                             NameStr(pg::form_of<FormData_pg_namespace>(row).nspname),
                             NameStr(table.relname));
                       });
  };
  pg::search_catalog(
      {RelationRelationId, ClassOidIndexId, Anum_pg_class_oid, store, snapshot_of_query()},
      in_schema);
  return name;
}

bool dump_column(Oid store, int attribute, Oid type, pg::Texts& texts) {
  std::optional<std::string> name;
  pg::search_catalog({AttributeRelationId, AttributeRelidNumIndexId, Anum_pg_attribute_attrelid,
                      store, snapshot_of_query()},
                     [&](HeapTuple row, TupleDesc /*columns*/) {
                       const auto& column = pg::form_of<FormData_pg_attribute>(row);
                       if (column.attnum == attribute && !column.attisdropped) {
                         name = NameStr(column.attname);
                       }
                     });
  texts.push_back(name);
  texts.push_back(name ? std::optional(qualified_type_name(type)) : std::nullopt);
  return name.has_value();
}

Oid restored_store(const std::optional<std::string>& name) {
  if (!name || *name == "-") {
    return InvalidOid;
  }
  const auto look_up = [&] {
    return pg::call([&] {
      return RangeVarGetRelid(makeRangeVarFromNameList(pg::parse_qualified_name(name->c_str())),
                              NoLock, true);
    });
  };
  // Anyone can call this, so it locks only stores. The name may pass to another during the wait.
  for (Oid relation = look_up(); is_store(relation); relation = look_up()) {
    pg::call([=] { LockRelationOid(relation, AccessShareLock); });
    if (look_up() == relation) {
      return relation;
    }
  }
  // A publisher does not send rows again, so the worker must stop as it does for any other table.
  if (IsLogicalWorker()) {
    throw Error(sqlstate::object_not_in_prerequisite_state,
                "logical replication target gstore_fdw table {} does not exist", *name);
  }
  return InvalidOid;
}

RestoredColumn restored_column(Oid store, const pg::Texts& texts, size_t position) {
  if (position + 2 > texts.size()) {
    throw invalid_dump();
  }
  const std::optional<std::string>& name = texts[position];
  if (!name || !OidIsValid(store)) {
    return {};
  }
  const std::shared_ptr<const Store> table = Store::open(store, AccessShareLock);
  RestoredColumn stand_in;
  for (size_t i = 0; i < table->columns.size(); ++i) {
    const Column& column = table->columns[i];
    if (column.is_dropped()) {
      continue;
    }
    const auto attribute = static_cast<AttrNumber>(i + 1);
    if (column.name == *name) {
      const bool fits = qualified_type_name(column.declared_type) == texts[position + 1];
      return {attribute, fits ? column.declared_type : InvalidOid};
    }
    stand_in.attribute = attribute;
  }
  return stand_in;
}

Error invalid_dump() {
  return {sqlstate::invalid_text_representation, "malformed data of a gstore_fdw table"};
}

}  // namespace plcuda::gstore::storage
