#pragma once

#include "plcuda/cpu/runtime_types.h"

namespace plcuda::device::streams {

// Whether the stream exists. If not, that is the last error.
cudaError_t check(cudaStream_t stream);

}  // namespace plcuda::device::streams
