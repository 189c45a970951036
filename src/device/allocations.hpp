// The memory that the device knows of.
#pragma once

#include <optional>

#include "device/range.hpp"

namespace plcuda::device::allocations {

// Follows each allocation. A small overrun then reaches nothing of value, and the checks can tell
// it from a use of the next allocation.
inline constexpr size_t gap = 256;

enum class Kind {
  device,
  pinned,
  managed,
  registered,  // The host's own, which includes the arguments.
  image,       // Of a store: device memory that is read-only, and not ours to free.
  freed,       // Held back while accesses are checked, so that its address is not used again.
};

struct Allocation {
  Range range;
  Kind kind;

  bool is_adopted() const { return kind == Kind::registered || kind == Kind::image; }
  bool is_on_device() const { return kind == Kind::device || kind == Kind::image; }
};

void begin_call(bool hold_back_freed);

// Zeroed, and aligned as a GPU's. Null if there is too little.
void* allocate(Kind kind, size_t size);

// False unless that is the start of an allocation of that kind.
bool release(const void* block, Kind kind);

// Memory that was obtained elsewhere. False if some of it is known already.
bool adopt(Range range, Kind kind);

std::optional<Allocation> containing(uintptr_t address);

struct Neighbours {
  std::optional<Allocation> at_or_below;  // By where they start.
  std::optional<Allocation> above;
};
Neighbours neighbours(uintptr_t address);

// Changes whenever an answer of the two above might.
uint64_t version();

size_t capacity();
size_t bytes_in_use();

}  // namespace plcuda::device::allocations
