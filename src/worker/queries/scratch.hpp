// Memory for a query that lasts until the end of the call, even a persistent function's.
#pragma once

#include <span>

#include "base/bytes.hpp"
#include "worker/gpu_transfers.hpp"

namespace plcuda::worker::queries::scratch {

void* allocate_on_device(size_t size);

template <class T>
T* allocate(size_t count) {
  return static_cast<T*>(allocate_on_device(count * sizeof(T)));
}

template <class T>
T* copy_of(std::span<const T> items) {
  if (items.empty()) {
    return nullptr;
  }
  T* const copy = allocate<T>(items.size());
  gpu::upload(copy, items.data(), items.size_bytes());
  return copy;
}

// On the host, and empty at the start of a call.
ByteBuffer& reply();

// The device must be idle.
void end_call();

}  // namespace plcuda::worker::queries::scratch
