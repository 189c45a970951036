// Checks each access that a debug build makes to memory, by the rules of a GPU.
#pragma once

#include <cstddef>
#include <cstdint>

namespace plcuda::device::access_checks {

void begin_call(bool uses_thrust);
void note_heap_block(const void* block, size_t size);

struct Access {
  uintptr_t address;
  size_t size;
  bool writes;
};

// Returns only if the access is allowed.
void check(const Access& access);

}  // namespace plcuda::device::access_checks
