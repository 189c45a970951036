#include "pg/guard.hpp"

extern "C" {
PG_MODULE_MAGIC;
}
