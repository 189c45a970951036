// Programs include it by habit.
#include "cuda_runtime.h"

#define CUDA_VERSION CUDART_VERSION

using CUipcMemHandle = cudaIpcMemHandle_t;
