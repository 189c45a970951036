#pragma once

#include "worker/cuda_api.hpp"

namespace plcuda::worker::gpu {

// cudaDeviceSynchronize: as quick as spinning for short work, and asleep through long work.
cuda::Status synchronize();

}  // namespace plcuda::worker::gpu
