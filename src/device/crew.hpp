// The system threads that run blocks: whichever launches a grid, and a helper for each other core.
#pragma once

#include "device/core.hpp"

namespace plcuda::device::crew {

unsigned size();

// The cores that exist for good: the helpers, and as many as have launched at once.
unsigned standing_cores();

// Returns when every block has finished. Of several grids at once, only one has the helpers.
void run(Grid& grid);

}  // namespace plcuda::device::crew
