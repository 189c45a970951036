#pragma once

#include <functional>

#include "device/core.hpp"

namespace plcuda::device {

// Starts a system thread that gives `work` a core of its own, and ends with it. Throws if the
// system refuses.
void start_core_thread(std::function<void(Core&)> work);

// How many threads of kernels can wait at once: a stack takes two mappings, and the system allows
// only so many.
size_t most_stacks();

}  // namespace plcuda::device
