#pragma once

#include "channel/device.hpp"

namespace plcuda::handler {

// For a call that takes no store.
channel::DeviceId choose_device(bool is_concurrent, bool is_asynchronous);

}  // namespace plcuda::handler
