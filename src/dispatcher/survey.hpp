// What the pool is doing.
#pragma once

#include <vector>

#include "dispatcher/pool.hpp"

namespace plcuda::dispatcher {

std::vector<ActivityRecord> list_activity(const Pool& pool);

// For a request to `place`.
channel::DeviceId least_busy_device(const Pool& pool, const Request& request);

}  // namespace plcuda::dispatcher
