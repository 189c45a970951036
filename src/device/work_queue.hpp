// The order in which the device does its work. What the host asks for is done at once, which keeps
// every promise that streams make. What a kernel asks for is done when its grid has finished.
#pragma once

#include <functional>

#include "plcuda/cpu/runtime_types.h"

namespace plcuda::device::work_queue {

// From the host, returns when the work and all that it has asked for in turn is done.
void submit(cudaStream_t stream, std::function<void()> work);

}  // namespace plcuda::device::work_queue
