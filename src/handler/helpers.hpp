// The SQL functions that #plcuda_include and #plcuda_sanity_check name.
//
// One writes code that runs as the server's user, and the other guards it. So each must belong to a
// superuser, and is both found and run with a search path that no caller can change: pg_catalog,
// the PL/CUDA function's schema, public.
#pragma once

#include "language/procedure.hpp"

namespace plcuda::handler::helpers {

// Throws unless those that the body itself names exist and are fit.
void validate(const language::Procedure& procedure);

// Throws unless it returns true.
void run_sanity_check(const language::Procedure& procedure, const language::HelperName& name,
                      FunctionCallInfo fcinfo);

language::Included run_include(const language::Procedure& procedure,
                               const language::HelperName& name, FunctionCallInfo fcinfo);

}  // namespace plcuda::handler::helpers
