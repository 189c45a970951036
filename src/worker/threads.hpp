#pragma once

namespace plcuda::worker::threads {

// Whether a function has started a thread and not joined it. Only the end of the process stops one.
bool any_left();

}  // namespace plcuda::worker::threads
