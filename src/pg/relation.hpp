// Opening tables, and reading the system catalogs.
#pragma once

#include <functional>

#include "pg/guard.hpp"

extern "C" {
#include <access/htup_details.h>
#include <utils/rel.h>
#include <utils/snapshot.h>
}

namespace plcuda::pg {

// The lock is kept until the transaction ends.
class OpenRelation {
 public:
  OpenRelation(Oid relation, LOCKMODE lock);
  OpenRelation(const OpenRelation&) = delete;
  OpenRelation& operator=(const OpenRelation&) = delete;
  ~OpenRelation() { RelationClose(relation_); }

  Relation get() const { return relation_; }
  Relation operator->() const { return relation_; }

 private:
  Relation relation_;
};

// Visits a catalog's rows: all, or those with that OID in the first column of an index. A null
// snapshot gives the present ones.
struct CatalogSearch {
  Oid catalog;
  Oid index = InvalidOid;
  AttrNumber column = 0;
  Oid value = InvalidOid;
  Snapshot snapshot = nullptr;
};
void search_catalog(const CatalogSearch& search,
                    const std::function<void(HeapTuple, TupleDesc)>& visit);

template <class Form>
const Form& form_of(HeapTuple row) {
  return *reinterpret_cast<const Form*>(GETSTRUCT(row));
}

// Whether this transaction wrote it.
bool is_ours(HeapTuple row);

}  // namespace plcuda::pg
