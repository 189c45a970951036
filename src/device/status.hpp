#pragma once

#include "plcuda/cpu/abi.h"
#include "plcuda/cpu/runtime_api.h"

namespace plcuda::device {

// A failure becomes the caller's last error.
inline cudaError_t noted(cudaError_t status) {
  return status == cudaSuccess ? status : plcuda_cpu_refuse(status);
}

inline cudaError_t require(bool condition, cudaError_t otherwise = cudaErrorInvalidValue) {
  return noted(condition ? cudaSuccess : otherwise);
}

// For the functions that answer through a pointer.
template <class T, class Value>
cudaError_t answer(T* result, Value value) {
  if (result != nullptr) {
    *result = value;
  }
  return require(result != nullptr);
}

}  // namespace plcuda::device
