#include "settings/installation.hpp"

#include "pg/postgres.hpp"

namespace plcuda::settings {

compiler::SupportFiles support_files() { return {Path(pkglib_path) / "plcuda"}; }

// Base backups skip whatever starts with "pgsql_tmp", and a restart clears only that exact name.
Path cache_directory() { return Path(DataDir) / "pgsql_tmp_plcuda"; }
Path keeper_directory() { return Path(DataDir) / "pgsql_tmp_plcuda_keeper"; }
Path dispatcher_directory() { return Path(DataDir) / "pgsql_tmp_plcuda_dispatcher"; }

}  // namespace plcuda::settings
