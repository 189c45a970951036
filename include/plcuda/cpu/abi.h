// How a module's kernels and libplcuda-cpu.so call each other. Internal, like plcuda/abi.h.
#pragma once

#include <cstdint>

#include "plcuda/cpu/runtime_types.h"
#include "plcuda/cpu/vector_types.h"

namespace plcuda::cpu {

inline constexpr unsigned warp_size = 32;
inline constexpr unsigned most_threads_in_block = 1024;
inline constexpr size_t most_static_shared_bytes = size_t{48} << 10;

struct Kernel {
  const char* name;
  unsigned most_threads;
  size_t static_shared_bytes;
  size_t closure_size;  // A closure holds the arguments of one launch.

  // Runs the block's threads from threadIdx on, through x, then y, then z. Returns after the last,
  // unless one has waited: when that one is done, it calls plcuda_cpu_end_thread.
  void (*run_threads)(const void* closure);
};

// A <<<...>>> whose arguments are being evaluated, which can take launches of their own.
struct PendingLaunch {
  dim3 grid;
  dim3 block;
  size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
  Kernel* description = nullptr;  // If set, the kernel only describes itself.
  PendingLaunch* outer = nullptr;
  cudaError_t outcome = cudaSuccess;
};

// The low half is the context of the fiber that ran last, and the high half the wait's result.
// g++ makes no tail calls that return a struct from inlined code, and both come in two registers.
using Resumption = __uint128_t;

enum class WarpOperation : unsigned {
  sync,
  shuffle,
  ballot,
  match_any,
  match_all,
  add,
  min,  // Of signed 64-bit values, which hold either kind of 32-bit one.
  max,
  bit_and,
  bit_or,
  bit_xor,
};

}  // namespace plcuda::cpu

// One instruction to reach. A module's own thread variables take a call, which g++ repeats in
// loops.
#define PLCUDA_CPU_THREAD_VARIABLE \
  extern __attribute__((visibility("default"), tls_model("initial-exec"))) __thread

#pragma GCC visibility push(default)
extern "C" {

PLCUDA_CPU_THREAD_VARIABLE void* plcuda_cpu_suspended;
PLCUDA_CPU_THREAD_VARIABLE const void* plcuda_cpu_stack_start;
PLCUDA_CPU_THREAD_VARIABLE const void* plcuda_cpu_stack_end;
PLCUDA_CPU_THREAD_VARIABLE bool plcuda_cpu_thread_has_waited;
PLCUDA_CPU_THREAD_VARIABLE unsigned plcuda_cpu_polls;

cudaError_t plcuda_cpu_launch(const plcuda::cpu::Kernel* kernel, dim3 grid, dim3 block,
                              const void* closure, size_t shared_bytes,
                              cudaStream_t stream) asm("cudaLaunchKernel_ptsz");
plcuda::cpu::PendingLaunch** plcuda_cpu_pending_launch();
void plcuda_cpu_launch_not_taken();
[[noreturn]] void plcuda_cpu_unconfigured_call(const char* kernel);

// Other threads of the block run while these wait. Each result must go through after_wait().
plcuda::cpu::Resumption plcuda_cpu_barrier(bool vote);  // Gives the votes in favour.
plcuda::cpu::Resumption plcuda_cpu_warp(unsigned members, plcuda::cpu::WarpOperation operation,
                                        uint64_t value, unsigned source_lane);
plcuda::cpu::Resumption plcuda_cpu_active_mask(const void* frame);
plcuda::cpu::Resumption plcuda_cpu_pause();

[[noreturn]] void plcuda_cpu_end_thread();

void* plcuda_cpu_dynamic_shared();  // The same for as long as the calling thread lives.
bool plcuda_cpu_is_shared(const void* address);
bool plcuda_cpu_is_static(const void* address);
size_t plcuda_cpu_variable_size(const void* start);
void plcuda_cpu_require_mutable(const void* symbol);
long long plcuda_cpu_clock();  // In nanoseconds.
void plcuda_cpu_sleep_until(long long clock);
[[noreturn]] void plcuda_cpu_trap();

// Makes the status the last error, and returns it.
cudaError_t plcuda_cpu_refuse(cudaError_t status);
}
#pragma GCC visibility pop
