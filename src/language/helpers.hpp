// The SQL functions that #plcuda_include and #plcuda_sanity_check name.
//
// One writes code that runs as the server's user, and the other guards it. So each must belong to a
// superuser, and is both found and run with a search path that no caller can change: pg_catalog,
// the PL/CUDA function's schema, public.
#pragma once

#include "language/procedure.hpp"

namespace plcuda::language::helpers {

// Throws unless those that the body itself names exist and are fit.
void validate(const Procedure& procedure);

// Throws unless it returns true.
void run_sanity_check(const Procedure& procedure, const HelperName& name, FunctionCallInfo fcinfo);

Included run_include(const Procedure& procedure, const HelperName& name, FunctionCallInfo fcinfo);

}  // namespace plcuda::language::helpers
