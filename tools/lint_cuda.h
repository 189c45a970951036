// Lets clang-tidy read CUDA code. It cannot parse the toolkit's device headers, so this declares
// the few built-ins that the project uses.
#pragma once
#pragma clang system_header

#include <stdlib.h>

#include <cuda_runtime.h>

#undef __host__
#undef __device__
#undef __global__
#undef __shared__
#undef __forceinline__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline

extern const __device__ uint3 threadIdx, blockIdx, blockDim, gridDim;

__device__ bool __isLocal(const void* address);
__device__ long long clock64();
__device__ double atomicAdd(double* address, double value);
template <class T>
__device__ T __shfl_up_sync(unsigned members, T value, unsigned distance);

// What clang turns <<<...>>> into.
int cudaConfigureCall(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t stream = nullptr);
