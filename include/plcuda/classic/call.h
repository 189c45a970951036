// What host code can ask about its call, and how it ends the call with an error.
#pragma once

#include <cuda_runtime.h>

#include <cassert>
#include <cstdlib>

#include "plcuda/abi.h"

#define PLCUDA_ARG_ISNULL(index) plcuda_argument_is_null(index)

#define EEXIT(...) plcuda_fail(__FILE__, __LINE__, 0, __VA_ARGS__)
#define CUEXIT(status, ...) plcuda_fail(__FILE__, __LINE__, (int)(status), __VA_ARGS__)
#define Assert(condition) assert(condition)

// Where host code calls a device function by way of a template, nvcc puts in an exit(1) and says
// nothing. Only the program's own may mean NULL, so that gets another name.
#define exit(...) plcuda_exit(__VA_ARGS__)
namespace std {
using ::plcuda_exit;
}

// Tells the worker that the function has looked for a failed launch.
__host__ __device__ inline cudaError_t plcuda_checked(cudaError_t status,
                                                      [[maybe_unused]] const char* file) {
#ifndef __CUDA_ARCH__
  plcuda_note_error_check(file);
#endif
  return status;
}
#define cudaGetLastError() plcuda_checked(cudaGetLastError(), __FILE__)
#define cudaPeekAtLastError() plcuda_checked(cudaPeekAtLastError(), __FILE__)
