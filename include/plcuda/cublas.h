// A cuBLAS handle that is ready for use. The CPU device has none.
#pragma once

#include "plcuda/typed/abi.h"

#ifndef PLCUDA_CPU_DEVICE

#include <cublas_v2.h>

namespace plcuda {

// It lasts as long as the worker. Each call finds it on the default stream, in its default modes.
inline cublasHandle_t cublas() { return static_cast<cublasHandle_t>(plcuda_gpu_cublas()); }

}  // namespace plcuda

#endif
