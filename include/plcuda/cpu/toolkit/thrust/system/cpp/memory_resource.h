// Takes the place of Thrust's own, which uses the host's heap. Its vectors then hold what the
// runtime knows as device memory, as they do on a GPU.
#pragma once

#include <cuda_runtime.h>
#include <thrust/mr/fancy_pointer_resource.h>
#include <thrust/mr/memory_resource.h>
#include <thrust/mr/new.h>
#include <thrust/system/cpp/pointer.h>

namespace plcuda::cpu {

template <bool Managed>
struct ThrustResource final : thrust::mr::memory_resource<> {
  void* do_allocate(size_t size, size_t /*alignment*/ = 0) override {
    void* block = nullptr;
    if ((Managed ? cudaMallocManaged(&block, size) : cudaMalloc(&block, size)) != cudaSuccess) {
      throw std::bad_alloc();
    }
    return block;
  }

  void do_deallocate(void* block, size_t /*size*/, size_t /*alignment*/ = 0) override {
    cudaFree(block);
  }
};

}  // namespace plcuda::cpu

THRUST_NAMESPACE_BEGIN
namespace system::cpp {

using memory_resource =
    mr::fancy_pointer_resource<plcuda::cpu::ThrustResource<false>, thrust::cpp::pointer<void>>;
using universal_memory_resource = mr::fancy_pointer_resource<plcuda::cpu::ThrustResource<true>,
                                                             thrust::cpp::universal_pointer<void>>;
using universal_host_pinned_memory_resource = universal_memory_resource;

}  // namespace system::cpp
THRUST_NAMESPACE_END
