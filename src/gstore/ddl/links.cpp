#include "gstore/ddl/links.hpp"

#include "pg/catalog.hpp"
#include "pg/relation.hpp"

extern "C" {
#include <catalog/pg_attrdef.h>
#include <catalog/pg_constraint.h>
#include <catalog/pg_policy.h>
#include <catalog/pg_rewrite.h>
#include <catalog/pg_trigger.h>
#include <catalog/pg_type.h>
}

namespace plcuda::gstore {
namespace {

// The rows of `catalog` whose `key` is an object of the class `owner`.
struct Source {
  Oid owner;
  Oid catalog;
  Oid index;
  AttrNumber key;
  std::array<int, 2> trees;  // 0 for none.
};

constexpr Source sources[] = {
    {RelationRelationId,
     AttrDefaultRelationId,
     AttrDefaultIndexId,
     Anum_pg_attrdef_adrelid,
     {Anum_pg_attrdef_adbin}},
    {RelationRelationId,
     ConstraintRelationId,
     ConstraintRelidTypidNameIndexId,
     Anum_pg_constraint_conrelid,
     {Anum_pg_constraint_conbin}},
    {RelationRelationId,
     RewriteRelationId,
     RewriteRelRulenameIndexId,
     Anum_pg_rewrite_ev_class,
     {Anum_pg_rewrite_ev_qual, Anum_pg_rewrite_ev_action}},
    {RewriteRelationId,
     RewriteRelationId,
     RewriteOidIndexId,
     Anum_pg_rewrite_oid,
     {Anum_pg_rewrite_ev_qual, Anum_pg_rewrite_ev_action}},
    {PolicyRelationId,
     PolicyRelationId,
     PolicyOidIndexId,
     Anum_pg_policy_oid,
     {Anum_pg_policy_polqual, Anum_pg_policy_polwithcheck}},
    {TriggerRelationId,
     TriggerRelationId,
     TriggerOidIndexId,
     Anum_pg_trigger_oid,
     {Anum_pg_trigger_tgqual}},
    {ProcedureRelationId,
     ProcedureRelationId,
     ProcedureOidIndexId,
     Anum_pg_proc_oid,
     {Anum_pg_proc_prosqlbody, Anum_pg_proc_proargdefaults}},
    {TypeRelationId,
     TypeRelationId,
     TypeOidIndexId,
     Anum_pg_type_oid,
     {Anum_pg_type_typdefaultbin}},
    {TypeRelationId,
     ConstraintRelationId,
     ConstraintTypidIndexId,
     Anum_pg_constraint_contypid,
     {Anum_pg_constraint_conbin}},
};

void link_row(const Source& source, HeapTuple row, TupleDesc columns) {
  const Oid id = pg::form_of<Oid>(row);  // Each of these catalogs starts with it.
  for (const int column : source.trees) {
    if (column != 0) {
      depend_on_named_stores({source.catalog, id, 0}, pg::tree_in(row, columns, column));
    }
  }
}

}  // namespace

void link_to_stores(const ObjectAddress& object) {
  for (const Source& source : sources) {
    if (source.owner == object.classId) {
      pg::search_catalog({source.catalog, source.index, source.key, object.objectId},
                         [&](HeapTuple row, TupleDesc columns) {
                           if (pg::is_ours(row)) {
                             link_row(source, row, columns);
                           }
                         });
    }
  }
}

}  // namespace plcuda::gstore
