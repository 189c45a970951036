// Lets clang-tidy read the headers that programs get on the CPU device, without translation.
#include "plcuda/cpu/qualifiers.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
#undef __shared__
#define __shared__ thread_local
// NOLINTEND(bugprone-reserved-identifier)

#define PLCUDA_CPU_DEVICE
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP
#define CCCL_DISABLE_FP16_SUPPORT
#include "plcuda/cpu/toolkit/cuda_fp16.h"
#include "plcuda/cpu/toolkit/math_constants.h"
#include "plcuda/cpu/toolkit/thrust/system/cpp/detail/malloc_and_free.h"
#include "plcuda/cpu/toolkit/thrust/system/cpp/detail/sort.h"
#include "plcuda/cpu/toolkit/thrust/system/cpp/memory_resource.h"
#include "plcuda/prelude.h"
