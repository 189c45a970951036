#pragma once

#include "base/files.hpp"

namespace plcuda::compiler {

enum class DeviceType { gpu, cpu };

// Whether there is any sign of an NVIDIA GPU, working or not. CUDA is not asked: it says "no
// device" of one that has lost its driver, too.
bool has_nvidia_gpu(const Path& root = "/");

}  // namespace plcuda::compiler
