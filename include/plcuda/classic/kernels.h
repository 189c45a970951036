// Declarators, and a thread's place in the grid.
#pragma once

#include <cstddef>

#define MAXTHREADS_PER_BLOCK 1024

#define KERNEL_FUNCTION(Result) __global__ Result
#define KERNEL_FUNCTION_MAXTHREADS(Result) __global__ Result __launch_bounds__(MAXTHREADS_PER_BLOCK)
#define DEVICE_INLINE(Result) static __device__ __forceinline__ Result
#define DEVICE_FUNCTION(Result) __device__ Result

// Programs use these two both for helpers that host code calls and for helpers that only a device
// can run. CUDA has no declarator for both, so a program that fails the first way is built again.
#ifdef PLCUDA_STATIC_IS_DEVICE_ONLY
#define STATIC_INLINE(Result) DEVICE_INLINE(Result)
#define STATIC_FUNCTION(Result) static __device__ Result
#else
#define STATIC_INLINE(Result) static __host__ __device__ __forceinline__ Result
#define STATIC_FUNCTION(Result) static __host__ __device__ Result
#endif

namespace plcuda::classic {

__device__ __forceinline__ void* dynamic_shared_memory() {
  extern __shared__ __align__(16) unsigned char plcuda_dynamic_shared[];
  return plcuda_dynamic_shared;
}

__device__ __forceinline__ unsigned thread_in_block() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

inline constexpr unsigned warp_size = 32;

}  // namespace plcuda::classic

#define SHARED_WORKMEM(Type) ((Type*)plcuda::classic::dynamic_shared_memory())

#define get_local_id() (threadIdx.x)
#define get_local_size() (blockDim.x)
#define get_group_id() (blockIdx.x)
#define get_num_groups() (gridDim.x)
#define get_global_base() (blockIdx.x * blockDim.x)
#define get_global_id() (get_global_base() + threadIdx.x)
#define get_global_size() (gridDim.x * blockDim.x)

__device__ __forceinline__ unsigned LaneId() {
  return plcuda::classic::thread_in_block() % plcuda::classic::warp_size;
}
