// PostgreSQL's core headers. Further ones go in an extern "C" block after this one.
#pragma once

// port.h renames the printf family, so headers that call it have to be parsed first.
#include <cstdio>
#include <string>
#include "base/error.hpp"

// Version 15 does not mark the entry points for export itself.
#define PGDLLEXPORT __attribute__((visibility("default")))

extern "C" {
#include <postgres.h>

#include <fmgr.h>
#include <miscadmin.h>
}

static_assert(PG_VERSION_NUM >= 150000, "plcuda needs PostgreSQL 15 or later");
static_assert(sizeof(Datum) == 8 && FLOAT8PASSBYVAL, "plcuda needs a 64-bit PostgreSQL");
