#include "settings/installation.hpp"

#include "base/build_id.hpp"
#include "base/text.hpp"
#include "pg/guard.hpp"

extern "C" {
#include <common/relpath.h>
}

namespace plcuda::settings {

compiler::SupportFiles support_files() {
  compiler::SupportFiles files{Path(pkglib_path) / "plcuda"};
  if (trim(read_file(files.build_id())) != build_id) {
    throw Error(sqlstate::object_not_in_prerequisite_state,
                "plcuda has been upgraded since this connection loaded it")
        .hint("Reconnect. If plcuda is in shared_preload_libraries, restart the server.");
  }
  return files;
}

// Base backups skip whatever starts with "pgsql_tmp", and a restart clears only that exact name.
Path cache_directory() { return Path(DataDir) / "pgsql_tmp_plcuda"; }
Path keeper_directory() { return Path(DataDir) / "pgsql_tmp_plcuda_keeper"; }
Path dispatcher_directory() { return Path(DataDir) / "pgsql_tmp_plcuda_dispatcher"; }

const std::string& database_directory() {
  static const std::string path =
      pg::call([] { return GetDatabasePath(MyDatabaseId, MyDatabaseTableSpace); });
  return path;
}

}  // namespace plcuda::settings
