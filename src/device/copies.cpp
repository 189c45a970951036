// cudaMemcpy, cudaMemset and their kin. Every form is a case of the asynchronous 2D one.
#include <cstring>

#include "device/allocations.hpp"
#include "device/core.hpp"
#include "device/status.hpp"
#include "device/streams.hpp"
#include "device/work_queue.hpp"

using namespace plcuda::device;

namespace {

struct Rows {
  size_t width;
  size_t height;

  bool empty() const { return width == 0 || height == 0; }
};

// Memory that the device knows must hold all the rows. Other memory can only be the host's.
bool is_usable(const void* start, size_t pitch, Rows rows, bool must_be_on_device) {
  size_t size = 0;
  if (start == nullptr || __builtin_mul_overflow(pitch, rows.height - 1, &size) ||
      __builtin_add_overflow(size, rows.width, &size)) {
    return false;
  }
  if (const auto found = allocations::containing(number_of(start))) {
    return found->kind != allocations::Kind::freed && found->range.holds(number_of(start), size);
  }
  // A kernel can also name what it has taken from the heap.
  return !must_be_on_device || plcuda_cpu_is_static(start) || Core::current() != nullptr;
}

}  // namespace

cudaError_t cudaMemcpy2DAsync(void* target, size_t target_pitch, const void* source,
                              size_t source_pitch, size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  const Rows rows{width, height};
  if (kind > cudaMemcpyDefault) {
    return noted(cudaErrorInvalidMemcpyDirection);
  }
  if (const cudaError_t status = streams::check(stream); status != cudaSuccess || rows.empty()) {
    return status;
  }
  if (width > target_pitch || width > source_pitch) {
    return noted(cudaErrorInvalidPitchValue);
  }
  const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  if (!is_usable(target, target_pitch, rows, to_device) ||
      !is_usable(source, source_pitch, rows, from_device)) {
    return noted(cudaErrorInvalidValue);
  }
  work_queue::submit(stream, [=] {
    for (size_t row = 0; row < height; ++row) {
      std::memmove(static_cast<std::byte*>(target) + row * target_pitch,
                   static_cast<const std::byte*>(source) + row * source_pitch, width);
    }
  });
  return cudaSuccess;
}

cudaError_t cudaMemset2DAsync(void* target, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  const Rows rows{width, height};
  if (const cudaError_t status = streams::check(stream); status != cudaSuccess || rows.empty()) {
    return status;
  }
  if (width > pitch || !is_usable(target, pitch, rows, true)) {
    return noted(cudaErrorInvalidValue);
  }
  work_queue::submit(stream, [=] {
    for (size_t row = 0; row < height; ++row) {
      std::memset(static_cast<std::byte*>(target) + row * pitch, value, width);
    }
  });
  return cudaSuccess;
}

cudaError_t cudaMemcpy2D(void* target, size_t target_pitch, const void* source, size_t source_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  return cudaMemcpy2DAsync(target, target_pitch, source, source_pitch, width, height, kind);
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(target, size, source, size, size, 1, kind, stream);
}

cudaError_t cudaMemcpy(void* target, const void* source, size_t size, cudaMemcpyKind kind) {
  return cudaMemcpyAsync(target, source, size, kind);
}

cudaError_t cudaMemset2D(void* target, size_t pitch, int value, size_t width, size_t height) {
  return cudaMemset2DAsync(target, pitch, value, width, height);
}

cudaError_t cudaMemsetAsync(void* target, int value, size_t size, cudaStream_t stream) {
  return cudaMemset2DAsync(target, size, value, size, 1, stream);
}

cudaError_t cudaMemset(void* target, int value, size_t size) {
  return cudaMemsetAsync(target, value, size);
}
