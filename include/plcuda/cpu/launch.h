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
      plcuda_cpu_launch_not_taken();
    }
  }

  cudaError_t status() const { return outcome; }

 private:
  PendingLaunch*& pending_;
};

// `Tag` is a type local to the kernel, and `Variables` a struct with the members that one of its
// __shared__ declarations has. They are added up when the module loads.
template <class Tag>
PLCUDA_CPU_PER_CORE inline size_t static_shared_bytes = 0;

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
union Arguments {
  PLCUDA_CPU_UNCHECKED explicit Arguments(const void* source) {
    __builtin_memcpy(static_cast<void*>(&closure), source, sizeof closure);
  }
  ~Arguments() {}  // NOLINT(modernize-use-equals-default): that would be deleted.

  // On a copy, since a thread may change them.
  void run_thread() const {
    if constexpr (__is_trivially_copyable(Closure)) {
      Closure{closure}();  // Unlike the other, this can be kept in registers.
    } else {
      Arguments(&closure).closure();
    }
  }

  Closure closure;
};

template <class Closure>
static void run_threads(const void* closure) noexcept {
  const Arguments<Closure> arguments(closure);
  for (unsigned x = threadIdx.x, y = threadIdx.y, z = threadIdx.z; z < blockDim.z; ++z, y = 0) {
    for (; y < blockDim.y; ++y, x = 0) {
      threadIdx.y = y;
      threadIdx.z = z;
      for (; x < blockDim.x; ++x) {
        threadIdx.x = x;
        arguments.run_thread();
        if (__builtin_expect(plcuda_cpu_thread_has_waited, false)) {
          plcuda_cpu_end_thread();
        }
      }
    }
  }
}

// Takes the arguments of __launch_bounds__.
constexpr unsigned thread_bound(size_t threads = 0, size_t /*blocks*/ = 0, size_t /*cluster*/ = 0) {
  return threads != 0 && threads < most_threads_in_block ? threads : most_threads_in_block;
}

// `bind` makes the closure. It is not called for a description, which comes with no arguments.
template <class Tag, unsigned MostThreads, class Bind>
PLCUDA_CPU_UNCHECKED static void enter_kernel(const char* name, const Bind& bind) {
  using Closure = decltype(bind());
  static_assert(sizeof(Closure) <= 32764, "a kernel's arguments are limited to 32,764 bytes");
  const Kernel kernel{name, MostThreads, static_shared_bytes<Tag>, sizeof(Closure),
                      run_threads<Closure>};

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
