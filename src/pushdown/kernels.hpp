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

// Throws if the compiler of kernels refuses a row function that the host's has taken.
void try_compiling(const language::Procedure& row_function);

}  // namespace plcuda::pushdown
