#pragma once

namespace plcuda::worker {

// Puts the C library's random generators and the standard streams back as a new process has them.
void reset_library_state();

}  // namespace plcuda::worker
