#pragma once

#include <cstddef>
#include <cstdint>

namespace plcuda::device {

inline uintptr_t number_of(const void* address) { return reinterpret_cast<uintptr_t>(address); }

// A stretch of memory.
struct Range {
  uintptr_t start = 0;
  size_t size = 0;

  uintptr_t end() const { return start + size; }

  bool holds(uintptr_t address, size_t length = 1) const {
    return address - start < size && length <= size - (address - start);
  }
};

}  // namespace plcuda::device
