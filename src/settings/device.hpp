#pragma once

#include "compiler/device_type.hpp"

namespace plcuda::settings {

// What plcuda.device_type comes to on this machine.
compiler::DeviceType chosen_device_type();

}  // namespace plcuda::settings
