#pragma once

namespace plcuda::worker {

// Puts the random generators, the floating-point flags and the standard streams back as a new
// process has them.
void reset_library_state();

}  // namespace plcuda::worker
