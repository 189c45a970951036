// Parsing SQL that a function was given as text. These may raise.
#pragma once

#include "pg/postgres.hpp"

extern "C" {
#include <nodes/primnodes.h>
}

namespace plcuda::pg {

// An error callback, whose argument is that text. A position is then one in it, and not in the
// statement that the client sent.
void point_into_text(void* text);

// With the type's own collation.
Const* make_constant(Oid type, NullableDatum value);

}  // namespace plcuda::pg
