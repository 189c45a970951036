#include "gstore/reggstore.hpp"

#include <set>

#include "gstore/store.hpp"
#include "pg/catalog.hpp"
#include "pg/messages.hpp"
#include "pg/relation.hpp"
#include "pg/trees.hpp"

extern "C" {
#include <access/genam.h>
#include <access/table.h>
#include <access/xact.h>
#include <catalog/dependency.h>
#include <catalog/pg_class.h>
#include <catalog/pg_depend.h>
#include <utils/builtins.h>
#include <utils/fmgroids.h>
#include <utils/inval.h>
#include <utils/lsyscache.h>
#include <utils/plancache.h>
}

namespace plcuda::gstore {
namespace {

// The stores whose names this session has turned into OIDs, perhaps for a plan that it keeps.
std::set<Oid> resolved_by_name;

// The plan cache follows only regclass constants, so it cannot tell which plans are affected.
void replan_if_resolved(Datum /*unused*/, Oid relation) {
  if (resolved_by_name.erase(relation) != 0) {
    ResetPlanCache();
  }
}

// A table's defaults and constraints are parsed before it has a server, and they may name it.
bool is_being_created(Oid relation) {
  return pg::call([relation] {
    return get_rel_relkind(relation) == RELKIND_FOREIGN_TABLE &&
           !SearchSysCacheExists1(FOREIGNTABLEREL, ObjectIdGetDatum(relation));
  });
}

Datum checked(Oid relation) {
  if (OidIsValid(relation) && !is_being_created(relation)) {
    require_store(relation);
  }
  return ObjectIdGetDatum(relation);
}

Datum input(FunctionCallInfo fcinfo) {
  static bool watching = false;
  const Oid relation = pg::call([fcinfo] {
    if (!watching) {
      CacheRegisterRelcacheCallback(replan_if_resolved, 0);
      watching = true;
    }
    return DatumGetObjectId(regclassin(fcinfo));
  });
  if (OidIsValid(relation)) {
    resolved_by_name.insert(relation);
  }
  try {
    return checked(relation);
  } catch (const Error& reason) {
    pg::refuse_input(fcinfo, reason);
    return ObjectIdGetDatum(InvalidOid);
  }
}

template <PGFunction ToOid>
Datum by_way_of(FunctionCallInfo fcinfo) {
  return checked(DatumGetObjectId(pg::call([fcinfo] { return ToOid(fcinfo); })));
}

Datum from_oid(FunctionCallInfo fcinfo) { return checked(PG_GETARG_OID(0)); }

bool find_stores(Node* node, std::set<Oid>* stores) {
  const auto walker = pg::visitor(find_stores);
  if (node == nullptr) {
    return false;
  }
  if (IsA(node, Query)) {
    return query_tree_walker(castNode(Query, node), walker, stores, 0);
  }
  if (IsA(node, Const)) {
    const Const& constant = *castNode(Const, node);
    if (!constant.constisnull && is_reggstore(constant.consttype) &&
        is_store(DatumGetObjectId(constant.constvalue))) {
      stores->insert(DatumGetObjectId(constant.constvalue));
    }
  }
  return expression_tree_walker(node, walker, stores);
}

// A transaction may come by the same object several times.
void drop_those_linked(const ObjectAddress& object, std::set<Oid>& stores) {
  ScanKeyData keys[2];
  ScanKeyInit(&keys[0], Anum_pg_depend_classid, BTEqualStrategyNumber, F_OIDEQ, object.classId);
  ScanKeyInit(&keys[1], Anum_pg_depend_objid, BTEqualStrategyNumber, F_OIDEQ, object.objectId);
  Relation catalog = table_open(DependRelationId, AccessShareLock);
  SysScanDesc scan = systable_beginscan(catalog, DependDependerIndexId, true, nullptr, 2, keys);
  while (HeapTuple row = systable_getnext(scan)) {
    const auto& link = pg::form_of<FormData_pg_depend>(row);
    if (link.refclassid == RelationRelationId && link.refobjsubid == 0) {
      stores.erase(link.refobjid);
    }
  }
  systable_endscan(scan);
  table_close(catalog, AccessShareLock);
}

}  // namespace

bool is_reggstore(Oid type) { return pg::has_input_function(type, "plcuda_reggstore_in"); }

void depend_on_named_stores(const ObjectAddress& object, Node* tree) {
  std::set<Oid> stores;
  pg::call([&] {
    find_stores(tree, &stores);
    if (stores.empty()) {
      return;
    }
    drop_those_linked(object, stores);
    for (const Oid store : stores) {
      const ObjectAddress named{RelationRelationId, store, 0};
      recordDependencyOn(&object, &named, DEPENDENCY_NORMAL);
    }
    CommandCounterIncrement();
  });
}

PLCUDA_EXPORT_FUNCTION(plcuda_reggstore_in, input)
PLCUDA_EXPORT_FUNCTION(plcuda_reggstore_recv, by_way_of<oidrecv>)
PLCUDA_EXPORT_FUNCTION(plcuda_reggstore_from_text, by_way_of<text_regclass>)
PLCUDA_EXPORT_FUNCTION(plcuda_reggstore_from_bigint, by_way_of<i8tooid>)
PLCUDA_EXPORT_FUNCTION(plcuda_reggstore_from_oid, from_oid)

}  // namespace plcuda::gstore
