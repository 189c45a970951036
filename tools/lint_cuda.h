// Lets clang-tidy read CUDA code. It cannot parse the toolkit's device headers, so this declares
// the few built-ins that the project uses.
#pragma once
#pragma clang system_header

#include <stdlib.h>

#include <iterator>
#include <new>

#pragma clang force_cuda_host_device begin
#include <math.h>
#include <string.h>

#include <cuda_runtime.h>
#pragma clang force_cuda_host_device end

#undef __host__
#undef __device__
#undef __global__
#undef __shared__
#undef __forceinline__
#undef __grid_constant__
#undef __launch_bounds__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)

extern const __device__ uint3 threadIdx, blockIdx, blockDim, gridDim;

__device__ bool __isLocal(const void* address);
__device__ long long clock64();
__device__ int __popc(unsigned bits);
__device__ int __ffs(int bits);
__device__ unsigned __float_as_uint(float value);
__device__ float rsqrtf(float value);
template <class T>
__device__ T __ldg(const T* address);

__device__ double atomicAdd(double* address, double value);
__device__ unsigned atomicAdd(unsigned* address, unsigned value);
__device__ unsigned long long atomicAdd(unsigned long long* address, unsigned long long value);
__device__ unsigned atomicAnd(unsigned* address, unsigned value);

__device__ void __syncwarp();
__device__ bool __any_sync(unsigned members, bool vote);
__device__ unsigned __ballot_sync(unsigned members, bool vote);
__device__ unsigned __match_any_sync(unsigned members, unsigned value);
template <class T>
__device__ T __shfl_sync(unsigned members, T value, unsigned lane);
template <class T>
__device__ T __shfl_up_sync(unsigned members, T value, unsigned distance);
template <class T>
__device__ T __shfl_xor_sync(unsigned members, T value, unsigned distance);

// What clang turns <<<...>>> into.
int cudaConfigureCall(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t stream = nullptr);
