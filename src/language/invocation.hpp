#pragma once

#include "language/procedure.hpp"

namespace plcuda::language {

// Runs the program in this backend's worker, and returns what the SQL function is to return.
Datum invoke(const Procedure& procedure, const ReadyProgram& program, FunctionCallInfo fcinfo);

}  // namespace plcuda::language
