#include "device/allocations.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>

#include "base/machine.hpp"

namespace plcuda::device::allocations {
namespace {

constexpr size_t alignment = 256;
constexpr size_t smallest_mapped = size_t{256} << 10;
constexpr size_t most_held_back = size_t{64} << 20;

std::mutex mutex;
std::map<uintptr_t, Allocation> by_start;
std::atomic<uint64_t> changes = 0;
size_t in_use = 0;
size_t held_back = 0;
bool holding_back = false;

void* obtain(size_t size) {
  if (size < smallest_mapped) {
    void* const block = memalign(alignment, size + gap);
    return block != nullptr ? std::memset(block, 0, size + gap) : nullptr;
  }
  void* const block =
      mmap(nullptr, size + gap, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) {
    return nullptr;
  }
  madvise(block, size, MADV_HUGEPAGE);
  return block;
}

void give_back(Range range) {
  void* const block = reinterpret_cast<void*>(range.start);
  if (range.size < smallest_mapped) {
    std::free(block);
  } else {
    munmap(block, range.size + gap);
  }
}

void release_held_back() {
  std::erase_if(by_start, [](const auto& entry) {
    if (entry.second.kind == Kind::freed) {
      give_back(entry.second.range);
    }
    return entry.second.kind == Kind::freed;
  });
  held_back = 0;
  ++changes;
}

Neighbours find_neighbours(uintptr_t address) {
  Neighbours found;
  const auto above = by_start.upper_bound(address);
  if (above != by_start.end()) {
    found.above = above->second;
  }
  if (above != by_start.begin()) {
    found.at_or_below = std::prev(above)->second;
  }
  return found;
}

}  // namespace

void begin_call(bool hold_back_freed) {
  if (holding_back || hold_back_freed) {
    const std::lock_guard lock(mutex);
    holding_back = hold_back_freed;
    release_held_back();
  }
}

void* allocate(Kind kind, size_t size) {
  const std::lock_guard lock(mutex);
  void* const block = size <= capacity() - in_use ? obtain(size) : nullptr;
  if (block != nullptr) {
    by_start[number_of(block)] = {{number_of(block), size}, kind};
    in_use += size;
    ++changes;
  }
  return block;
}

bool release(const void* block, Kind kind) {
  const std::lock_guard lock(mutex);
  const auto found = by_start.find(number_of(block));
  if (found == by_start.end() || found->second.kind != kind) {
    return false;
  }
  ++changes;
  const Range range = found->second.range;
  if (found->second.is_adopted()) {
    by_start.erase(found);
    return true;
  }
  in_use -= range.size;
  if (holding_back && range.size <= most_held_back) {
    if (held_back + range.size + gap > most_held_back) {
      release_held_back();
    }
    held_back += range.size + gap;
    found->second.kind = Kind::freed;
  } else {
    give_back(range);
    by_start.erase(found);
  }
  return true;
}

bool adopt(Range range, Kind kind) {
  const std::lock_guard lock(mutex);
  const std::optional<Allocation> last = find_neighbours(range.end() - 1).at_or_below;
  if (last && last->range.end() > range.start) {
    return false;
  }
  by_start[range.start] = {range, kind};
  ++changes;
  return true;
}

Neighbours neighbours(uintptr_t address) {
  const std::lock_guard lock(mutex);
  return find_neighbours(address);
}

std::optional<Allocation> containing(uintptr_t address) {
  const std::optional<Allocation> candidate = neighbours(address).at_or_below;
  return candidate && candidate->range.holds(address) ? candidate : std::nullopt;
}

uint64_t version() { return changes.load(std::memory_order_relaxed); }

size_t capacity() {
  static const size_t bytes = [] {
    rlimit limit{};
    getrlimit(RLIMIT_DATA, &limit);
    return std::min<size_t>(limit.rlim_cur, usable_memory());
  }();
  return bytes;
}

size_t bytes_in_use() {
  const std::lock_guard lock(mutex);
  return in_use;
}

}  // namespace plcuda::device::allocations
