// CUDA's keywords. The three that stand for themselves are dealt with after preprocessing, in
// src/compiler/cpu_translation.cpp; they are macros so that a program's #ifndef leaves them alone.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
#define __global__ __global__
#define __shared__ __shared__
#define __launch_bounds__ __launch_bounds__

#define __host__
#define __device__
#define __constant__
#define __managed__
#define __grid_constant__
#define __maxnreg__(count)
#define __forceinline__ inline  // always_inline would refuse recursion, which nvcc allows.
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __builtin_assume(condition) ((void)0)
// NOLINTEND(bugprone-reserved-identifier)

#define CUDART_CB
#define CUDARTAPI

// So that a wait's return address, which names its line in a deadlock, lies in the caller.
#define PLCUDA_CPU_INLINE static inline __attribute__((always_inline))

// For code that handles the launch's own data, which lies on the host.
#define PLCUDA_CPU_UNCHECKED __attribute__((no_sanitize("kernel-address")))
