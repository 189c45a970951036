// What PostgreSQL looks for when it loads the library.
#include "async/hooks.hpp"
#include "gstore/hooks.hpp"
#include "language/removal.hpp"
#include "pg/postgres.hpp"
#include "settings/settings.hpp"

extern "C" {
PG_MODULE_MAGIC;

// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is PostgreSQL's.
PGDLLEXPORT void _PG_init() {
  plcuda::settings::define();
  plcuda::gstore::install_hooks();
  plcuda::async::install_hooks();
  plcuda::language::install_removal_hooks();
}
}
