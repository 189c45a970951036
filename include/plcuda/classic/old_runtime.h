// Runtime calls that classic programs make, in the forms that CUDA 13 dropped.
#pragma once

#include <cuda_runtime.h>

#if CUDART_VERSION >= 13000

namespace plcuda::classic {

inline cudaMemLocation location_of(int device) {
  cudaMemLocation location{};
  location.type = device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
  location.id = device == cudaCpuDeviceId ? 0 : device;
  return location;
}

}  // namespace plcuda::classic

inline cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t size, int device,
                                        cudaStream_t stream = nullptr) {
  return cudaMemPrefetchAsync(pointer, size, plcuda::classic::location_of(device), 0, stream);
}

inline cudaError_t cudaMemAdvise(const void* pointer, size_t size, cudaMemoryAdvise advice,
                                 int device) {
  return cudaMemAdvise(pointer, size, advice, plcuda::classic::location_of(device));
}

inline cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }
inline cudaError_t cudaThreadExit() { return cudaDeviceReset(); }

#endif
