// What PostgreSQL looks for when it loads the library.
#include "language/settings.hpp"
#include "pg/postgres.hpp"

extern "C" {
PG_MODULE_MAGIC;

// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is PostgreSQL's.
PGDLLEXPORT void _PG_init() { plcuda::language::settings::define(); }
}
