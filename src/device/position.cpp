#include "device/position.hpp"

__thread void* plcuda_cpu_suspended = nullptr;
__thread const void* plcuda_cpu_stack_start = nullptr;
__thread const void* plcuda_cpu_stack_end = nullptr;
__thread bool plcuda_cpu_thread_has_waited = false;
__thread unsigned plcuda_cpu_polls = 0;

namespace plcuda::device::position {

__thread uint3 thread;
__thread uint3 block;
__thread dim3 block_size;
__thread dim3 grid_size;

}  // namespace plcuda::device::position
