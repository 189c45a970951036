// The program for the values that a call gives to #plcuda_specialize.
#pragma once

#include "language/procedure.hpp"

namespace plcuda::handler {

// `expanded` is the body with its includes expanded, or null if it has none. Values that are new to
// the connection are built at once, and count toward the bound only if that succeeds.
std::shared_ptr<const language::ReadyProgram> specialize(const language::Procedure& procedure,
                                                         const language::Body* expanded,
                                                         FunctionCallInfo fcinfo);

}  // namespace plcuda::handler
