#pragma once

#include "channel/device.hpp"

namespace plcuda::language {

// For a call that takes no store.
channel::DeviceId choose_device(bool is_concurrent, bool is_asynchronous);

}  // namespace plcuda::language
