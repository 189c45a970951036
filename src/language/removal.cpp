// An event trigger has loaded the library by the time that the extension is dropped.
#include "language/removal.hpp"

#include "async/agent_process.hpp"
#include "async/calls.hpp"
#include "pg/messages.hpp"
#include "supervisor/dispatcher_connection.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/objectaccess.h>
#include <catalog/pg_extension.h>
#include <commands/extension.h>
}

namespace plcuda::language {
namespace {

object_access_hook_type next_object_access = nullptr;
bool was_dropped = false;

Oid our_extension() { return get_extension_oid("plcuda", true); }

void on_object_access(ObjectAccessType access, Oid catalog, Oid object, int part, void* details) {
  if (next_object_access != nullptr) {
    next_object_access(access, catalog, object, part, details);
  }
  if (access == OAT_DROP && catalog == ExtensionRelationId && object == our_extension()) {
    was_dropped = true;
  }
}

// Nothing here may keep the drop from committing.
void end_processes() {
  try {
    async::end_agent();
    async::end_agents_of_database();
    supervisor::dismiss_workers_of_database();
  } catch (const Error& error) {
    pg::report(LOG, error);
  }
}

// A prepared drop may yet be rolled back, so it leaves the processes to end by themselves.
void on_transaction_event(XactEvent event, void* /*unused*/) {
  if (std::exchange(was_dropped, false) && event == XACT_EVENT_PRE_COMMIT &&
      !OidIsValid(our_extension())) {
    pg::boundary(end_processes);
  }
}

}  // namespace

void install_removal_hooks() {
  next_object_access = std::exchange(object_access_hook, on_object_access);
  RegisterXactCallback(on_transaction_event, nullptr);
}

}  // namespace plcuda::language
