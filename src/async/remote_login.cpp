#include "async/remote_login.hpp"

#include "pg/catalog.hpp"
#include "pg/lists.hpp"
#include "pg/versions.hpp"

extern "C" {
#include <commands/defrem.h>
#include <foreign/foreign.h>
#include <mb/pg_wchar.h>
#include <utils/acl.h>
}

namespace plcuda::async {
namespace {

// Other validators would let a role name the server's own certificates, or waive its password.
void require_known_wrapper(const ForeignServer& server, const ForeignDataWrapper& wrapper) {
  if (!pg::call([&] {
        return pg::is_c_function(wrapper.fdwvalidator, "postgres_fdw_validator") ||
               pg::is_c_function(wrapper.fdwvalidator, "dblink_fdw_validator");
      })) {
    throw Error(sqlstate::wrong_object_type, "server \"{}\" is not a PostgreSQL server",
                server.servername)
        .hint("Create it with FOREIGN DATA WRAPPER postgres_fdw or dblink_fdw.");
  }
}

}  // namespace

channel::RemoteCall::Login login_to(const char* server_name) {
  const Oid role = GetUserId();
  const ForeignServer* const server = pg::call([&] {
    const ForeignServer* const found = GetForeignServerByName(server_name, false);
    if (const AclResult verdict = pg::check_server_usage(found->serverid, role);
        verdict != ACLCHECK_OK) {
      aclcheck_error(verdict, OBJECT_FOREIGN_SERVER, found->servername);
    }
    return found;
  });
  require_known_wrapper(*server, *pg::call([&] { return GetForeignDataWrapper(server->fdwid); }));
  const UserMapping* const mapping =
      pg::call([&] { return GetUserMapping(role, server->serverid); });

  channel::RemoteCall::Login login{.server = server_name,
                                   .options = {},
                                   .encoding = GetDatabaseEncodingName(),
                                   .needs_password = !pg::call(superuser),
                                   .local_role = role};
  bool has_password = false;
  for (const List* const options : {server->options, mapping->options}) {
    for (DefElem* const option : pg::items<DefElem>(options)) {
      const auto& [name, value] = login.options.emplace_back(
          option->defname, pg::call([=] { return defGetString(option); }));
      has_password = has_password || (name == "password" && !value.empty());
      if (name == "password_required" && !pg::call([=] { return defGetBoolean(option); })) {
        login.needs_password = false;
      }
    }
  }
  // libpq would otherwise take one from the files and environment of the server's own user.
  if (login.needs_password && !has_password) {
    throw Error(sqlstate::prohibited_statement_attempted, "password is required")
        .detail("The user mapping has none, and only a superuser may connect without.");
  }
  return login;
}

}  // namespace plcuda::async
