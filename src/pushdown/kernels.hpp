// The kernels that this backend has had built.
#pragma once

#include "channel/device.hpp"
#include "pushdown/shape.hpp"

namespace plcuda::pushdown {

struct Kernel {
  channel::ModuleKey key;
  std::string image;
};

std::shared_ptr<const Kernel> kernel_for(const Shape& shape, channel::DeviceId device);

}  // namespace plcuda::pushdown
