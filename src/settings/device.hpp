#pragma once

#include <optional>

#include "channel/device.hpp"
#include "compiler/device_type.hpp"
#include "compiler/gpus.hpp"

namespace plcuda::settings {

// What plcuda.device_type comes to on this machine.
compiler::DeviceType chosen_device_type();

// Those of that type.
channel::DeviceRange devices();

// The one that a setting or an option means by a number. Empty where there is a single CPU device,
// which stands in for any GPU.
std::optional<channel::DeviceId> numbered_device(int number);

// Empty if there is a choice.
std::optional<channel::DeviceId> fixed_device();

// Throws if the driver does not start.
std::vector<compiler::Gpu> gpus();

}  // namespace plcuda::settings
