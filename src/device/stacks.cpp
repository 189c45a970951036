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
DeviceMapping::DeviceMapping(size_t size)
    : data_(static_cast<std::byte*>(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                         MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))),
      size_(size) {
  if (data_ == MAP_FAILED) {
    throw os_error("map memory for the CPU device");
  }
  madvise(data_, size, MADV_DONTFORK);
}

DeviceMapping::~DeviceMapping() { munmap(data_, size_); }

Range Stacks::take() {
  if (taken_ % stacks_in_a_mapping == 0) {
    mappings_.emplace_back(stacks_in_a_mapping * slot_bytes);
  }
  std::byte* const slot = mappings_.back().data() + taken_ % stacks_in_a_mapping * slot_bytes;
  if (mprotect(slot, guard_bytes, PROT_NONE) != 0) {
    throw os_error("make a stack for a thread of the CPU device");
  }
  constexpr size_t colour_step = 67;  // Lines: a little over a page.
  return {number_of(slot + guard_bytes),
          limits::stack_bytes + ++taken_ * colour_step % colours * cache_line};
}

}  // namespace plcuda::device
