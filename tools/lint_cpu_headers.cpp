// Lets clang-tidy read the headers that programs get on the CPU device, without translation.
#include "plcuda/cpu/qualifiers.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
#undef __device__
#undef __shared__
#define __device__
#define __shared__ thread_local
// NOLINTEND(bugprone-reserved-identifier)

#define PLCUDA_CPU_DEVICE
#include "plcuda/cpu/toolkit/cuda_fp16.h"
#include "plcuda/cpu/toolkit/math_constants.h"
#include "plcuda/prelude.h"
