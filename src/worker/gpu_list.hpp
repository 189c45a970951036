#pragma once

namespace plcuda::worker {

// In the form that compiler/gpus.cpp reads. It needs the driver, and no toolkit.
void print_gpu_list();

}  // namespace plcuda::worker
