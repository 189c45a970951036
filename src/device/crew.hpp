// The system threads that run blocks: whichever launches a grid, and a helper for each other core.
#pragma once

#include "device/core.hpp"

namespace plcuda::device::crew {

unsigned size();

Core& launchers_core();

// Returns when every block has finished. For one thread at a time.
void run(Grid& grid);

}  // namespace plcuda::device::crew
