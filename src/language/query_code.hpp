// Building code for the kernel of a query, which has another compiler than a function does.
#pragma once

#include "channel/device.hpp"
#include "language/procedure.hpp"

namespace plcuda::language {

// Returns its image. The device is as for session::build().
std::string compile_query(std::string source, std::optional<channel::DeviceId> device);

// Throws if that compiler refuses a row function that the host's has taken.
void try_compiling_for_queries(const Procedure& row_function);

}  // namespace plcuda::language
