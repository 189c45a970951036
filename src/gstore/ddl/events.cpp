// The event trigger, through which stores learn of DDL.
#include "gstore/ddl/alterations.hpp"
#include "gstore/ddl/links.hpp"
#include "gstore/hooks.hpp"
#include "gstore/storage/versions.hpp"
#include "pg/sql.hpp"

extern "C" {
#include <commands/event_trigger.h>
}

namespace plcuda::gstore {
namespace {

void after(const CollectedCommand& command) {
  if (command.type == SCT_AlterTable) {
    after_alter_table(command);
  }
  if (command.type != SCT_Simple) {
    return;
  }
  link_to_stores(command.d.simple.address);
  const Oid object = command.d.simple.address.objectId;
  switch (nodeTag(command.parsetree)) {
    case T_CreateStmt:
    case T_CreateForeignTableStmt:
      return after_create_table(object);
    case T_AlterDomainStmt:
      return after_alter_domain(object, *castNode(AlterDomainStmt, command.parsetree));
    default:
      return;
  }
}

void after_drops() {
  for (const std::vector<Datum>& row :
       pg::query("SELECT objid FROM pg_catalog.pg_event_trigger_dropped_objects() "
                 "WHERE object_type OPERATOR(pg_catalog.=) 'foreign table'")) {
    storage::purge({DatumGetObjectId(row[0]), true});
    storage::purge({DatumGetObjectId(row[0]), false});
    reconcile_images_at_commit();
  }
}

Datum on_event(FunctionCallInfo fcinfo) {
  if (!CALLED_AS_EVENT_TRIGGER(fcinfo)) {
    throw Error(sqlstate::feature_not_supported,
                "this function can only be called as an event trigger");
  }
  const std::string_view event = reinterpret_cast<EventTriggerData*>(fcinfo->context)->event;
  if (event == "ddl_command_start") {
    reconcile_images_at_commit();  // The command may drop the extension, and its triggers too.
  } else if (event == "sql_drop") {
    after_drops();
  } else {
    for (const std::vector<Datum>& row :
         pg::query("SELECT command FROM pg_catalog.pg_event_trigger_ddl_commands()")) {
      after(*reinterpret_cast<const CollectedCommand*>(DatumGetPointer(row[0])));
    }
  }
  PG_RETURN_VOID();
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_gstore_event, on_event)

}  // namespace plcuda::gstore
