#include "device/stacks.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.hpp"
#include "device/limits.hpp"

namespace plcuda::device {
namespace {

constexpr size_t stacks_in_a_mapping = 32;

// Tops that were a power of two apart would all compete for the same few lines of the cache.
constexpr size_t colours = 1021;
constexpr size_t cache_line = 64;
constexpr size_t colouring_bytes = size_t{64} << 10;
static_assert(colours * cache_line <= colouring_bytes);

constexpr size_t slot_bytes = Stacks::guard_bytes + limits::stack_bytes + colouring_bytes;

}  // namespace

// RLIMIT_DATA counts private mappings in full, however little of them is touched, and shared ones
// not at all.
std::byte* map_for_device(size_t size) {
  void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    throw os_error("map memory for the CPU device");
  }
  madvise(memory, size, MADV_DONTFORK);
  return static_cast<std::byte*>(memory);
}

Range Stacks::take() {
  if (unused_.size == 0) {
    constexpr size_t size = stacks_in_a_mapping * slot_bytes;
    unused_ = {number_of(map_for_device(size)), size};
  }
  const uintptr_t slot = unused_.start;
  if (mprotect(reinterpret_cast<void*>(slot), guard_bytes, PROT_NONE) != 0) {
    throw os_error("make a stack for a thread of the CPU device");
  }
  unused_ = {slot + slot_bytes, unused_.size - slot_bytes};
  constexpr size_t colour_step = 67;  // Lines: a little over a page.
  return {slot + guard_bytes,
          limits::stack_bytes + size_t{++taken_} * colour_step % colours * cache_line};
}

}  // namespace plcuda::device
