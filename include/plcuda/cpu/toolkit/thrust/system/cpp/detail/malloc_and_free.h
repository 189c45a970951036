// As ../memory_resource.h, for thrust::device_malloc and thrust::device_free.
#pragma once

#include <cuda_runtime.h>
#include <thrust/system/cpp/detail/execution_policy.h>
#include <thrust/system/detail/sequential/malloc_and_free.h>

THRUST_NAMESPACE_BEGIN
namespace system::cpp::detail {

template <class Policy>
void* malloc(execution_policy<Policy>& /*policy*/, size_t size) {
  void* block = nullptr;
  cudaMalloc(&block, size);
  return block;
}

template <class Policy, class Pointer>
void free(execution_policy<Policy>& /*policy*/, Pointer block) {
  cudaFree((void*)thrust::raw_pointer_cast(block));
}

}  // namespace system::cpp::detail
THRUST_NAMESPACE_END
