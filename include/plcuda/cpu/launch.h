// What kernels and launches are translated into. As with nvcc, a launch is an ordinary call of the
// kernel's function, so overloads, templates and conversions work as they do there:
//
//   k<<<grid, block>>>(x);            (Launch(grid, block), k(x));
//   __global__ void k(T x) { ... }    void k(T x) { enter_kernel(... [=] { ... } ...); }
#pragma once

#include "plcuda/cpu/thread.h"

namespace plcuda::cpu {

class Launch : PendingLaunch {
 public:
  PLCUDA_CPU_UNCHECKED Launch(dim3 grid, dim3 block, size_t shared_bytes = 0,
                              cudaStream_t stream = nullptr)
      : PendingLaunch{grid, block, shared_bytes, stream}, pending_(*plcuda_cpu_pending_launch()) {
    outer = pending_;
    pending_ = this;
  }
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  PLCUDA_CPU_UNCHECKED ~Launch() {
    if (pending_ == this) {
      pending_ = outer;
    }
  }

  cudaError_t status() const { return outcome; }

 private:
  PendingLaunch*& pending_;
};

// `Tag` is a type local to the kernel, and `Variables` a struct with the members that one of its
// __shared__ declarations has. They are added up when the module loads.
template <class Tag>
__attribute__((abi_tag("per_core"))) inline size_t static_shared_bytes = 0;

template <class Tag, class Variables>
struct SharedDeclaration {
  static_assert(sizeof(Variables) <= most_static_shared_bytes,
                "static __shared__ memory is limited to 48 kB");

  __attribute__((constructor, used)) static void count() {
    static_shared_bytes<Tag> += sizeof(Variables);
  }
};

template <class Reference>
Reference dynamic_shared() {
  return reinterpret_cast<Reference>(*static_cast<char*>(plcuda_cpu_dynamic_shared()));
}

// Arguments reach a thread as bytes, as on a GPU: no constructor or destructor runs for them.
template <class Closure>
union ArgumentCopy {
  PLCUDA_CPU_UNCHECKED explicit ArgumentCopy(const void* source) {
    __builtin_memcpy(static_cast<void*>(&closure), source, sizeof closure);
  }
  ~ArgumentCopy() {}  // NOLINT(modernize-use-equals-default): that would be deleted.

  Closure closure;
};

template <class Closure>
PLCUDA_CPU_UNCHECKED static void run_threads(const void* closure, const Block& block) noexcept {
  const ArgumentCopy<Closure> arguments(closure);
  const dim3 size = {block.size.x, block.size.y, block.size.z};
  gridDim = block.grid;
  blockDim = size;
  blockIdx = block.index;
  thread_has_waited = false;

  unsigned x = block.first_thread;
  unsigned y = 0;
  unsigned z = 0;
  if (x >= size.x) {
    y = x / size.x % size.y;
    z = x / size.x / size.y;
    x %= size.x;
  }
  for (; z < size.z; ++z, y = 0) {
    for (; y < size.y; ++y, x = 0) {
      for (; x < size.x; ++x) {
        threadIdx = {x, y, z};
        ArgumentCopy<Closure>(&arguments).closure();
        if (thread_has_waited) {
          return;
        }
      }
    }
  }
}

static inline uint3 current_thread() { return {threadIdx.x, threadIdx.y, threadIdx.z}; }

// `bind` makes the closure. It is not called for a description, which comes with no arguments.
template <class Tag, size_t MostThreads, class Bind>
PLCUDA_CPU_UNCHECKED static void enter_kernel(const char* name, const Bind& bind) {
  using Closure = decltype(bind());
  static_assert(sizeof(Closure) <= 32764, "a kernel's arguments are limited to 32,764 bytes");
  const Kernel kernel{name,
                      MostThreads < most_threads_in_block ? MostThreads : most_threads_in_block,
                      static_shared_bytes<Tag>,
                      sizeof(Closure),
                      run_threads<Closure>,
                      current_thread};

  PendingLaunch*& pending = *plcuda_cpu_pending_launch();
  PendingLaunch* const launch = pending;
  if (launch == nullptr) {
    plcuda_cpu_unconfigured_call(name);
  }
  pending = launch->outer;
  if (launch->description != nullptr) {
    *launch->description = kernel;
    return;
  }
  const Closure closure = bind();
  launch->outcome = plcuda_cpu_launch(&kernel, launch->grid, launch->block, &closure,
                                      launch->shared_bytes, launch->stream);
}

}  // namespace plcuda::cpu
