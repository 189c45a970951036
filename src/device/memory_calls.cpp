// The runtime's functions that allocate and describe memory.
#include "base/bytes.hpp"
#include "device/allocations.hpp"
#include "device/status.hpp"
#include "device/streams.hpp"

using namespace plcuda::device;
using allocations::Kind;

namespace {

cudaError_t allocate(Kind kind, void** block, size_t size) {
  if (block == nullptr) {
    return noted(cudaErrorInvalidValue);
  }
  *block = size != 0 ? allocations::allocate(kind, size) : nullptr;
  return require(*block != nullptr || size == 0, cudaErrorMemoryAllocation);
}

cudaMemoryType type_of(const void* address) {
  const std::optional<allocations::Allocation> found = allocations::containing(number_of(address));
  switch (found ? found->kind : Kind::freed) {
    case Kind::device:
    case Kind::image:
      return cudaMemoryTypeDevice;
    case Kind::managed:
      return cudaMemoryTypeManaged;
    case Kind::pinned:
    case Kind::registered:
      return cudaMemoryTypeHost;
    case Kind::freed:
      break;
  }
  return cudaMemoryTypeUnregistered;
}

// Advice changes nothing here. It is refused where a GPU would refuse it.
cudaError_t accept_advice(const void* address) {
  return require(type_of(address) == cudaMemoryTypeManaged || plcuda_cpu_is_static(address));
}

}  // namespace

cudaError_t cudaMalloc(void** block, size_t size) { return allocate(Kind::device, block, size); }

cudaError_t cudaHostAlloc(void** block, size_t size, unsigned /*flags*/) {
  return allocate(Kind::pinned, block, size);
}

cudaError_t cudaMallocManaged(void** block, size_t size, unsigned /*flags*/) {
  return allocate(Kind::managed, block, size);
}

cudaError_t cudaMallocPitch(void** block, size_t* pitch, size_t width, size_t height) {
  constexpr size_t row_alignment = 512;
  const size_t row = plcuda::round_up(width, row_alignment);
  size_t size = 0;
  if (row < width || __builtin_mul_overflow(row, height, &size)) {
    return noted(cudaErrorMemoryAllocation);
  }
  const cudaError_t status = answer(pitch, row);
  return status != cudaSuccess ? status : cudaMalloc(block, size);
}

cudaError_t cudaMallocAsync(void** block, size_t size, cudaStream_t stream) {
  const cudaError_t status = streams::check(stream);
  return status != cudaSuccess ? status : cudaMalloc(block, size);
}

cudaError_t cudaFree(void* block) {
  return require(block == nullptr || allocations::release(block, Kind::device) ||
                 allocations::release(block, Kind::managed));
}

cudaError_t cudaFreeHost(void* block) {
  return require(block == nullptr || allocations::release(block, Kind::pinned));
}

cudaError_t cudaFreeAsync(void* block, cudaStream_t stream) {
  const cudaError_t status = streams::check(stream);
  return status != cudaSuccess ? status : cudaFree(block);
}

cudaError_t cudaHostRegister(void* address, size_t size, unsigned /*flags*/) {
  if (address == nullptr || size == 0 || size > ~number_of(address)) {
    return noted(cudaErrorInvalidValue);
  }
  return require(allocations::adopt({number_of(address), size}, Kind::registered),
                 cudaErrorHostMemoryAlreadyRegistered);
}

cudaError_t cudaHostUnregister(void* address) {
  return require(allocations::release(address, Kind::registered), cudaErrorHostMemoryNotRegistered);
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* address, unsigned /*flags*/) {
  return type_of(address) == cudaMemoryTypeHost ? answer(on_device, address)
                                                : noted(cudaErrorInvalidValue);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  const cudaMemoryType type = type_of(address);
  const bool known = type != cudaMemoryTypeUnregistered;
  void* const same = const_cast<void*>(address);
  return answer(attributes, cudaPointerAttributes{
                                .type = type,
                                .device = known ? 0 : cudaInvalidDeviceId,
                                .devicePointer = known ? same : nullptr,
                                .hostPointer = type != cudaMemoryTypeDevice ? same : nullptr});
}

cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  const cudaError_t status = answer(total_bytes, allocations::capacity());
  return status != cudaSuccess ? status
                               : answer(free_bytes, *total_bytes - allocations::bytes_in_use());
}

// The one pool keeps nothing.
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  return device == 0 ? answer(pool, reinterpret_cast<cudaMemPool_t>(1))
                     : noted(cudaErrorInvalidDevice);
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr /*attribute*/,
                                    void* value) {
  return require(pool != nullptr && value != nullptr);
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t /*bytes_to_keep*/) {
  return require(pool != nullptr);
}

cudaError_t cudaMemAdvise(const void* address, size_t /*size*/, cudaMemoryAdvise /*advice*/,
                          cudaMemLocation /*location*/) {
  return accept_advice(address);
}

cudaError_t cudaMemPrefetchAsync(const void* address, size_t /*size*/, cudaMemLocation /*location*/,
                                 unsigned /*flags*/, cudaStream_t /*stream*/) {
  return accept_advice(address);
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t /*stream*/, void* address, size_t /*size*/,
                                     unsigned /*flags*/) {
  return accept_advice(address);
}
