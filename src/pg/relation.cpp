#include "pg/relation.hpp"

extern "C" {
#include <access/genam.h>
#include <access/relation.h>
#include <access/stratnum.h>
#include <access/xact.h>
#include <utils/fmgroids.h>
}

namespace plcuda::pg {

OpenRelation::OpenRelation(Oid relation, LOCKMODE lock)
    : relation_(call([=] { return relation_open(relation, lock); })) {}

void search_catalog(const CatalogSearch& search,
                    const std::function<void(HeapTuple, TupleDesc)>& visit) {
  call([&] {
    Relation catalog = relation_open(search.catalog, AccessShareLock);
    const bool by_key = OidIsValid(search.index);
    ScanKeyData key;
    ScanKeyInit(&key, search.column, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(search.value));
    SysScanDesc scan =
        systable_beginscan(catalog, search.index, by_key, search.snapshot, by_key ? 1 : 0, &key);
    while (HeapTuple row = systable_getnext(scan)) {
      visit(row, RelationGetDescr(catalog));
    }
    systable_endscan(scan);
    relation_close(catalog, AccessShareLock);
  });
}

bool is_ours(HeapTuple row) {
  return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row->t_data));
}

}  // namespace plcuda::pg
