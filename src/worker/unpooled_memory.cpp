// Device memory that no pool of ours serves. It counts toward the call's limit, and is freed with
// the call's handles.
#include <algorithm>

#include "worker/cuda_api.hpp"
#include "worker/device_budget.hpp"
#include "worker/handles.hpp"
#include "worker/running_call.hpp"

namespace plcuda::worker {

// Not in the unnamed namespace, which would hide the interceptors that take one.
struct Extent {
  size_t width, height, depth;
};

namespace {

handles::Destroyer free_array{"cudaFreeArray"};
handles::Destroyer free_mipmapped_array{"cudaFreeMipmappedArray"};

int free_unpooled(const handles::Destroyer& destroyer, void* array) {
  handles::forget(destroyer, array);
  device_budget::refund(array);
  return destroyer(array);
}

// A cudaChannelFormatDesc starts with the bits of its four channels.
size_t element_bytes(const int* format) {
  return format != nullptr ? (format[0] + format[1] + format[2] + format[3]) / 8 : 0;
}

// Padding is not counted.
template <class Allocate>
int allocate_unpooled(const char* function, Extent extent, size_t element_size,
                      const handles::Destroyer& destroyer, void** result, Allocate allocate) {
  size_t size = element_size;
  for (const size_t length : {extent.width, extent.height, extent.depth}) {
    size = __builtin_mul_overflow(size, std::max<size_t>(length, 1), &size) ? SIZE_MAX : size;
  }
  if (!device_budget::allows(size, function)) {
    return cuda::memory_allocation;
  }
  const int status = allocate();
  if (status == cuda::success) {
    device_budget::charge(*result, size, device_budget::Source::runtime);
  } else if (status == cuda::memory_allocation) {
    running_call::note_failed_allocation({function, size});
  }
  return handles::remember_if_created(status, destroyer, result);
}

}  // namespace

PLCUDA_INTERCEPT(int, cudaMallocPitch, void** block, size_t* pitch, size_t width, size_t height) {
  return allocate_unpooled("cudaMallocPitch", {width, height, 1}, 1, cuda::device_free, block, [&] {
    return PLCUDA_ORIGINAL(cudaMallocPitch)(block, pitch, width, height);
  });
}

PLCUDA_INTERCEPT(int, cudaMallocFromPoolAsync_ptsz, void** block, size_t size, cuda::Handle pool,
                 cuda::Handle stream) {
  return allocate_unpooled(
      "cudaMallocFromPoolAsync", {size, 1, 1}, 1, cuda::device_free, block,
      [&] { return PLCUDA_ORIGINAL(cudaMallocFromPoolAsync_ptsz)(block, size, pool, stream); });
}

// A cudaPitchedPtr starts with its pointer.
PLCUDA_INTERCEPT(int, cudaMalloc3D, void** pitched, Extent extent) {
  return allocate_unpooled("cudaMalloc3D", extent, 1, cuda::device_free, pitched,
                           [&] { return PLCUDA_ORIGINAL(cudaMalloc3D)(pitched, extent); });
}

PLCUDA_INTERCEPT(int, cudaMallocArray, void** array, const int* format, size_t width, size_t height,
                 unsigned flags) {
  return allocate_unpooled(
      "cudaMallocArray", {width, height, 1}, element_bytes(format), free_array, array,
      [&] { return PLCUDA_ORIGINAL(cudaMallocArray)(array, format, width, height, flags); });
}

PLCUDA_INTERCEPT(int, cudaMalloc3DArray, void** array, const int* format, Extent extent,
                 unsigned flags) {
  return allocate_unpooled(
      "cudaMalloc3DArray", extent, element_bytes(format), free_array, array,
      [&] { return PLCUDA_ORIGINAL(cudaMalloc3DArray)(array, format, extent, flags); });
}

PLCUDA_INTERCEPT(int, cudaMallocMipmappedArray, void** array, const int* format, Extent extent,
                 unsigned levels, unsigned flags) {
  return allocate_unpooled(
      "cudaMallocMipmappedArray", extent, element_bytes(format), free_mipmapped_array, array, [&] {
        return PLCUDA_ORIGINAL(cudaMallocMipmappedArray)(array, format, extent, levels, flags);
      });
}

PLCUDA_INTERCEPT(int, cudaFreeArray, void* array) { return free_unpooled(free_array, array); }

PLCUDA_INTERCEPT(int, cudaFreeMipmappedArray, void* array) {
  return free_unpooled(free_mipmapped_array, array);
}

}  // namespace plcuda::worker
