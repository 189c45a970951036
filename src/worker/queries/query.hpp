#pragma once

#include "plcuda/abi.h"

namespace plcuda::worker::queries {

// The entry point of the module that has no code. Its one argument is a query.
void answer(abi::Call* call);

}  // namespace plcuda::worker::queries
