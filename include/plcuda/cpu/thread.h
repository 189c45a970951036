// Which thread is running.
#pragma once

#include "plcuda/cpu/abi.h"
#include "plcuda/cpu/qualifiers.h"

// Marks variables that are no state of the function's, so that it need not be reloaded for them.
#define PLCUDA_CPU_PER_CORE __attribute__((abi_tag("per_core")))

// Declared constant, which they are to any one thread of a kernel. So the compiler keeps them in
// registers, whatever the kernel writes or calls. It would not for dim3, which has constructors.
PLCUDA_CPU_THREAD_VARIABLE const uint3 blockIdx asm("plcuda_cpu_block_index");
PLCUDA_CPU_THREAD_VARIABLE const uint3 blockDim asm("plcuda_cpu_block_size");
PLCUDA_CPU_THREAD_VARIABLE const uint3 gridDim asm("plcuda_cpu_grid_size");

// This one cannot be: the loop that changes it has the kernel inlined.
PLCUDA_CPU_THREAD_VARIABLE uint3 threadIdx asm("plcuda_cpu_thread_index");

inline constexpr int warpSize = plcuda::cpu::warp_size;

namespace plcuda::cpu {

PLCUDA_CPU_INLINE unsigned thread_number() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

PLCUDA_CPU_INLINE unsigned lane() { return thread_number() % warp_size; }

PLCUDA_CPU_INLINE uint64_t after_wait(Resumption resumption) {
  plcuda_cpu_suspended = reinterpret_cast<void*>(static_cast<uintptr_t>(resumption));
  return static_cast<uint64_t>(resumption >> 64);
}

// A thread that keeps polling may be waiting for another of its block, above all if it finds
// nothing new.
PLCUDA_CPU_INLINE void note_poll(bool fruitless = true) {
  plcuda_cpu_polls += fruitless ? 16 : 1;
  if (plcuda_cpu_polls >= 16384) {
    plcuda_cpu_polls = 0;
    after_wait(plcuda_cpu_pause());
  }
}

}  // namespace plcuda::cpu
