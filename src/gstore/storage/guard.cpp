// The trigger on the internal tables. SQL writes them only to restore a dump.
#include "gstore/store.hpp"
#include "pg/relation.hpp"

extern "C" {
#include <commands/trigger.h>
}

namespace plcuda::gstore::storage {
namespace {

Datum guard(FunctionCallInfo fcinfo) {
  if (!CALLED_AS_TRIGGER(fcinfo)) {
    throw Error(sqlstate::feature_not_supported, "this function can only be called as a trigger");
  }
  const auto& event = *reinterpret_cast<TriggerData*>(fcinfo->context);
  Relation table = event.tg_relation;

  // pg_write_all_data needs no grant, and a forged value could crash whoever reads it.
  if (!pg::call(superuser)) {
    throw Error(sqlstate::insufficient_privilege, "permission denied for table {}",
                RelationGetRelationName(table))
        .detail("Only a superuser can write to the internal tables of gstore_fdw.");
  }
  if (!TRIGGER_FIRED_FOR_ROW(event.tg_event)) {
    return 0;
  }

  bool is_null = false;
  const Oid store = DatumGetObjectId(
      pg::call([&] { return heap_getattr(event.tg_trigtuple, 1, table->rd_att, &is_null); }));
  if (!OidIsValid(store)) {
    return 0;  // The dump left this store out.
  }
  const std::shared_ptr<const Store> restored = Store::open(store, AccessShareLock);
  if (restored->options.durable != RelationIsPermanent(table)) {
    throw Error(sqlstate::object_not_in_prerequisite_state,
                R"(option "durable" of table "{}" is not as in the dump)", restored->name)
        .hint("Change the option, and restore the data again.");
  }
  return PointerGetDatum(event.tg_trigtuple);
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_gstore_guard, guard)

}  // namespace plcuda::gstore::storage
