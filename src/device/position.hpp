// CUDA's built-in variables, from the side that sets them. See plcuda/cpu/thread.h.
#pragma once

#include "plcuda/cpu/abi.h"

namespace plcuda::device::position {

PLCUDA_CPU_THREAD_VARIABLE uint3 thread asm("plcuda_cpu_thread_index");
PLCUDA_CPU_THREAD_VARIABLE uint3 block asm("plcuda_cpu_block_index");
PLCUDA_CPU_THREAD_VARIABLE dim3 block_size asm("plcuda_cpu_block_size");
PLCUDA_CPU_THREAD_VARIABLE dim3 grid_size asm("plcuda_cpu_grid_size");

inline unsigned thread_number() {
  return thread.x + block_size.x * (thread.y + block_size.y * thread.z);
}

// Through x, then y, then z.
inline uint3 index_of(uint64_t number, dim3 size) {
  if (number < size.x) {
    return {static_cast<unsigned>(number), 0, 0};
  }
  const uint64_t row = number / size.x;
  return {static_cast<unsigned>(number % size.x), static_cast<unsigned>(row % size.y),
          static_cast<unsigned>(row / size.y)};
}

}  // namespace plcuda::device::position
