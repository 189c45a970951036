// How a module's kernels and libplcuda-cpu.so call each other. Internal, like plcuda/abi.h.
#pragma once

#include <cstdint>

#include "plcuda/cpu/runtime_types.h"
#include "plcuda/cpu/vector_types.h"

namespace plcuda::cpu {

inline constexpr unsigned warp_size = 32;
inline constexpr unsigned most_threads_in_block = 1024;
inline constexpr size_t most_static_shared_bytes = size_t{48} << 10;

struct Block {
  uint3 index;
  dim3 size;
  dim3 grid;
  unsigned first_thread;  // Threads are numbered through x, then y, then z.
};

struct Kernel {
  const char* name;
  unsigned most_threads;
  size_t static_shared_bytes;
  size_t closure_size;  // A closure holds the arguments of one launch.

  // Runs threads from block.first_thread on. Returns after the last, or after one that has waited.
  void (*run_threads)(const void* closure, const Block& block);

  // Exact only where the module has called out, or is not optimised.
  uint3 (*current_thread)();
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

#pragma GCC visibility push(default)
extern "C" {

cudaError_t plcuda_cpu_launch(const plcuda::cpu::Kernel* kernel, dim3 grid, dim3 block,
                              const void* closure, size_t shared_bytes,
                              cudaStream_t stream) asm("cudaLaunchKernel_ptsz");
plcuda::cpu::PendingLaunch** plcuda_cpu_pending_launch();
[[noreturn]] void plcuda_cpu_unconfigured_call(const char* kernel);

// Other threads of the block run while these wait.
unsigned plcuda_cpu_barrier(unsigned thread, bool vote);  // Returns the votes in favour.
uint64_t plcuda_cpu_warp(unsigned thread, unsigned members, plcuda::cpu::WarpOperation operation,
                         uint64_t value, unsigned source_lane);
unsigned plcuda_cpu_active_mask(unsigned thread, unsigned site);
void plcuda_cpu_pause(unsigned thread, unsigned nanoseconds);

void* plcuda_cpu_dynamic_shared();  // The same for as long as the calling thread lives.
bool plcuda_cpu_is_local(const void* address);
bool plcuda_cpu_is_shared(const void* address);
bool plcuda_cpu_is_static(const void* address);
long long plcuda_cpu_clock();
[[noreturn]] void plcuda_cpu_trap();

// Makes the status the last error, and returns it.
cudaError_t plcuda_cpu_refuse(cudaError_t status);
}
#pragma GCC visibility pop
