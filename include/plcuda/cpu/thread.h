// Which thread is running.
#pragma once

#include "plcuda/cpu/abi.h"
#include "plcuda/cpu/qualifiers.h"

// Marks variables that are no state of the function's, so that it need not be reloaded for them.
#define PLCUDA_CPU_PER_CORE __attribute__((abi_tag("per_core"))) thread_local

// Only the module's own code touches these, and never through a pointer, so the compiler can keep
// them in registers throughout a kernel that does not wait.
namespace plcuda::cpu {

static PLCUDA_CPU_PER_CORE uint3 threadIdx, blockIdx;
static PLCUDA_CPU_PER_CORE dim3 blockDim, gridDim;
static PLCUDA_CPU_PER_CORE bool thread_has_waited;
static PLCUDA_CPU_PER_CORE unsigned fruitless_polls;

PLCUDA_CPU_INLINE unsigned thread_number() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

PLCUDA_CPU_INLINE unsigned lane() { return thread_number() % warp_size; }

// Stands round a call in which other threads may run.
struct Waiting {
  __attribute__((always_inline)) ~Waiting() {
    threadIdx = {x, y, z};
    thread_has_waited = true;
  }

  const unsigned x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;
};

PLCUDA_CPU_INLINE void let_others_run(unsigned nanoseconds = 0) {
  const Waiting waiting;
  plcuda_cpu_pause(thread_number(), nanoseconds);
}

// A thread that keeps finding nothing new may be waiting for another of its block.
PLCUDA_CPU_INLINE void note_fruitless_poll() {
  if (++fruitless_polls % 1024 == 0) {
    let_others_run();
  }
}

}  // namespace plcuda::cpu

using plcuda::cpu::blockDim;
using plcuda::cpu::blockIdx;
using plcuda::cpu::gridDim;
using plcuda::cpu::threadIdx;
inline constexpr int warpSize = plcuda::cpu::warp_size;
