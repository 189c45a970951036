// What the device says of itself.
#include <array>
#include <string_view>

#include "device/allocations.hpp"
#include "device/crew.hpp"
#include "device/limits.hpp"
#include "device/status.hpp"

using namespace plcuda;
using namespace plcuda::device;

namespace {

// Kept only to be read back. By cudaLimit, with a GPU's defaults.
std::array<size_t, 5> adjustable_limits{limits::stack_bytes, size_t{1} << 20, size_t{8} << 20, 2,
                                        2048};

void set_extent(int (&extent)[3], dim3 limit) {
  extent[0] = static_cast<int>(limit.x);
  extent[1] = static_cast<int>(limit.y);
  extent[2] = static_cast<int>(limit.z);
}

// A core is a multiprocessor that holds one block. What a CPU has no counterpart of is zero.
cudaDeviceProp describe_device() {
  cudaDeviceProp device{};
  std::string_view("plcuda CPU device").copy(device.name, sizeof device.name);
  device.totalGlobalMem = allocations::capacity();
  device.sharedMemPerBlock = limits::shared_bytes;
  device.sharedMemPerBlockOptin = limits::shared_bytes_on_request;
  device.sharedMemPerMultiprocessor = limits::shared_bytes_on_request;
  device.totalConstMem = limits::constant_bytes;
  device.memPitch = INT32_MAX;
  device.textureAlignment = 256;
  device.major = 9;
  device.warpSize = cpu::warp_size;
  device.maxThreadsPerBlock = device.maxThreadsPerMultiProcessor = cpu::most_threads_in_block;
  set_extent(device.maxThreadsDim, limits::block);
  set_extent(device.maxGridSize, limits::grid);
  device.multiProcessorCount = static_cast<int>(crew::size());
  device.maxBlocksPerMultiProcessor = 1;
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.canMapHostMemory = device.unifiedAddressing = device.memoryPoolsSupported = 1;
  device.managedMemory = device.concurrentManagedAccess = 1;
  return device;
}

const cudaDeviceProp& the_device() {
  static const cudaDeviceProp device = describe_device();
  return device;
}

std::optional<size_t> attribute_of(const cudaDeviceProp& device, cudaDeviceAttr attribute) {
  constexpr int clock_khz = 1'000'000;  // clock64 counts nanoseconds.
  const std::pair<cudaDeviceAttr, size_t> attributes[] = {
      {cudaDevAttrMaxThreadsPerBlock, device.maxThreadsPerBlock},
      {cudaDevAttrMaxBlockDimX, device.maxThreadsDim[0]},
      {cudaDevAttrMaxBlockDimY, device.maxThreadsDim[1]},
      {cudaDevAttrMaxBlockDimZ, device.maxThreadsDim[2]},
      {cudaDevAttrMaxGridDimX, device.maxGridSize[0]},
      {cudaDevAttrMaxGridDimY, device.maxGridSize[1]},
      {cudaDevAttrMaxGridDimZ, device.maxGridSize[2]},
      {cudaDevAttrMaxSharedMemoryPerBlock, device.sharedMemPerBlock},
      {cudaDevAttrTotalConstantMemory, device.totalConstMem},
      {cudaDevAttrWarpSize, device.warpSize},
      {cudaDevAttrMaxPitch, device.memPitch},
      {cudaDevAttrMaxRegistersPerBlock, device.regsPerBlock},
      {cudaDevAttrClockRate, clock_khz},
      {cudaDevAttrMultiProcessorCount, device.multiProcessorCount},
      {cudaDevAttrKernelExecTimeout, 0},
      {cudaDevAttrIntegrated, device.integrated},
      {cudaDevAttrCanMapHostMemory, device.canMapHostMemory},
      {cudaDevAttrComputeMode, 0},
      {cudaDevAttrConcurrentKernels, device.concurrentKernels},
      {cudaDevAttrEccEnabled, device.ECCEnabled},
      {cudaDevAttrPciBusId, device.pciBusID},
      {cudaDevAttrPciDeviceId, device.pciDeviceID},
      {cudaDevAttrMemoryClockRate, 0},
      {cudaDevAttrGlobalMemoryBusWidth, device.memoryBusWidth},
      {cudaDevAttrL2CacheSize, device.l2CacheSize},
      {cudaDevAttrMaxThreadsPerMultiProcessor, device.maxThreadsPerMultiProcessor},
      {cudaDevAttrAsyncEngineCount, device.asyncEngineCount},
      {cudaDevAttrUnifiedAddressing, device.unifiedAddressing},
      {cudaDevAttrComputeCapabilityMajor, device.major},
      {cudaDevAttrComputeCapabilityMinor, device.minor},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, device.sharedMemPerMultiprocessor},
      {cudaDevAttrMaxRegistersPerMultiprocessor, device.regsPerMultiprocessor},
      {cudaDevAttrManagedMemory, device.managedMemory},
      {cudaDevAttrPageableMemoryAccess, device.pageableMemoryAccess},
      {cudaDevAttrConcurrentManagedAccess, device.concurrentManagedAccess},
      {cudaDevAttrCooperativeLaunch, device.cooperativeLaunch},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, device.sharedMemPerBlockOptin},
      {cudaDevAttrMaxBlocksPerMultiprocessor, device.maxBlocksPerMultiProcessor},
      {cudaDevAttrMemoryPoolsSupported, device.memoryPoolsSupported},
  };
  for (const auto& [name, value] : attributes) {
    if (name == attribute) {
      return value;
    }
  }
  return std::nullopt;
}

}  // namespace

cudaError_t cudaDriverGetVersion(int* version) { return answer(version, CUDART_VERSION); }
cudaError_t cudaRuntimeGetVersion(int* version) { return answer(version, CUDART_VERSION); }
cudaError_t cudaGetDeviceCount(int* count) { return answer(count, 1); }
cudaError_t cudaGetDevice(int* device) { return answer(device, 0); }
cudaError_t cudaSetDevice(int device) { return require(device == 0, cudaErrorInvalidDevice); }
cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* /*wanted*/) {
  return answer(device, 0);
}
cudaError_t cudaSetDeviceFlags(unsigned /*flags*/) { return cudaSuccess; }
cudaError_t cudaGetDeviceFlags(unsigned* flags) { return answer(flags, cudaDeviceMapHost); }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache /*preference*/) { return cudaSuccess; }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return device == 0 ? answer(properties, the_device()) : noted(cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  if (device != 0) {
    return noted(cudaErrorInvalidDevice);
  }
  const std::optional<size_t> known = attribute_of(the_device(), attribute);
  return known ? answer(value, static_cast<int>(*known)) : noted(cudaErrorInvalidValue);
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return limit < adjustable_limits.size() ? answer(value, adjustable_limits[limit])
                                          : noted(cudaErrorUnsupportedLimit);
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  if (limit >= adjustable_limits.size()) {
    return noted(cudaErrorUnsupportedLimit);
  }
  if (limit == cudaLimitStackSize && value > limits::stack_bytes) {
    return noted(cudaErrorInvalidValue);
  }
  adjustable_limits[limit] = value;
  return cudaSuccess;
}
