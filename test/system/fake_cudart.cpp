// A CUDA runtime with two imaginary GPUs of 64 MB that run nothing. It stands in for the cases that
// no test can arrange on hardware, or should: a failing driver, managed memory, a second GPU.
// It is built against the toolkit's own header, so the worker meets the real signatures.
#include <cuda_runtime_api.h>

#include <cstdlib>
#include <cstring>
#include <map>

#ifndef DRIVER_STATUS
#define DRIVER_STATUS cudaSuccess
#endif
#ifndef DRIVER_VERSION
#define DRIVER_VERSION CUDART_VERSION
#endif

namespace {

constexpr size_t device_size = size_t{64} << 20;

struct Block {
  size_t size;
  cudaMemoryType type;
  int device;
};
int current_device = 0;
std::map<const char*, Block> blocks;

cudaError_t add(void* address, size_t size, cudaMemoryType type) {
  blocks[static_cast<char*>(address)] = {size, type, current_device};
  return cudaSuccess;
}

cudaError_t allocate(void** address, size_t size, cudaMemoryType type) {
  return add(*address = std::calloc(1, size), size, type);
}

cudaError_t forget(void* address) {
  return blocks.erase(static_cast<char*>(address)) == 1 ? cudaSuccess : cudaErrorInvalidValue;
}

Block block_at(const void* address) {
  const auto* const byte = static_cast<const char*>(address);
  for (const auto& [start, block] : blocks) {
    if (byte >= start && byte < start + block.size) {
      return block;
    }
  }
  return {0, cudaMemoryTypeUnregistered, -1};
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
extern "C" {

void** __cudaRegisterFatBinary(void* /*binary*/) { return nullptr; }
void __cudaRegisterFatBinaryEnd(void** /*handle*/) {}
void __cudaUnregisterFatBinary(void** /*handle*/) {}
void __cudaRegisterFunction() {}

// A kernel can be defined, but not launched.
char __cudaInitModule(void** /*handle*/) { return 0; }
cudaError_t __cudaPopCallConfiguration() { return cudaErrorNotSupported; }
cudaError_t cudaLaunchKernel_ptsz() { return cudaErrorNotSupported; }

const char* cudaGetErrorName(cudaError_t /*status*/) { return "cudaErrorFake"; }
const char* cudaGetErrorString(cudaError_t /*status*/) { return "a fake error"; }
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaSetDeviceFlags(unsigned /*flags*/) { return cudaSuccess; }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
cudaError_t cudaStreamQuery_ptsz(cudaStream_t /*stream*/) { return cudaSuccess; }

cudaError_t cudaSetDevice(int device) {
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, size_t size) {
  return allocate(address, size, cudaMemoryTypeDevice);
}

cudaError_t cudaMemsetAsync_ptsz(void* address, int value, size_t size) {
  std::memset(address, value, size);
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = DRIVER_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 2;
  return DRIVER_STATUS;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  *value = attribute == cudaDevAttrComputeCapabilityMajor ? 8 : 6;
  return cudaSuccess;
}

// As on a real card, managed memory that no kernel has touched takes none of it.
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = *total = device_size;
  return cudaSuccess;
}

cudaError_t cudaMallocManaged(void** address, size_t size, unsigned /*flags*/) {
  return allocate(address, size, cudaMemoryTypeManaged);
}

cudaError_t cudaHostAlloc(void** address, size_t size, unsigned /*flags*/) {
  return allocate(address, size, cudaMemoryTypeHost);
}

cudaError_t cudaFree(void* address) {
  const cudaError_t status = forget(address);
  std::free(address);
  return status;
}

cudaError_t cudaFreeHost(void* address) { return cudaFree(address); }

cudaError_t cudaHostRegister(void* address, size_t size, unsigned /*flags*/) {
  return add(address, size, cudaMemoryTypeHost);
}

cudaError_t cudaHostUnregister(void* address) { return forget(address); }

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  attributes->type = block_at(address).type;
  attributes->device = block_at(address).device;
  return cudaSuccess;
}

// Fails with the device's number, to show that a call came through with its arguments.
#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync_ptsz(const void* /*address*/, size_t /*size*/,
                                      cudaMemLocation to) {
  return static_cast<cudaError_t>(to.id);
}
#else
cudaError_t cudaMemPrefetchAsync_ptsz(const void* /*address*/, size_t /*size*/, int device) {
  return static_cast<cudaError_t>(device);
}
#endif
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
