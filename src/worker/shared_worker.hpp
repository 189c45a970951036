#pragma once

namespace plcuda::worker {

// Starts a lane for each channel that the dispatcher sends, until it has gone.
void serve_shared();

}  // namespace plcuda::worker
