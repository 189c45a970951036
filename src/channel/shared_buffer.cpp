#include "channel/shared_buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "base/memory_file.hpp"

namespace plcuda::channel {
namespace {

// A whole number of pages on every platform.
constexpr size_t granule = size_t{64} << 10;

}  // namespace

size_t SharedBuffer::capacity_for(size_t size) {
  const size_t step = std::max(granule, std::bit_floor(size) / 8);
  return round_up(size, step);
}

void SharedBuffer::remap(size_t capacity) {
  void* const range =
      mmap(nullptr, capacity + granule, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (range == MAP_FAILED) {
    throw os_error("map shared memory for PL/CUDA");
  }
  if (mmap(range, capacity, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd_,
           static_cast<off_t>(file_offset_)) == MAP_FAILED) {
    const int code = errno;
    munmap(range, capacity + granule);
    throw os_error("map shared memory for PL/CUDA", code);
  }
  unmap();
  data_ = static_cast<std::byte*>(range);
  mapped_ = capacity;
  most_mapped_ = std::max(most_mapped_, capacity);
}

void SharedBuffer::unmap() {
  if (data_ != nullptr) {
    munmap(data_, mapped_ + granule);
  }
  data_ = nullptr;
  mapped_ = 0;
}

void SharedBuffer::take_pages(size_t capacity) {
  // In steps, because a signal undoes the whole of the call that it interrupts.
  constexpr size_t step = size_t{16} << 20;
  while (allocated_ < capacity) {
    const size_t length = std::min(step, capacity - allocated_);
    if (fallocate(fd_, 0, static_cast<off_t>(file_offset_ + allocated_),
                  static_cast<off_t>(length)) == 0) {
      // Faster than a fault for each page. Older kernels refuse, and then the faults do it.
      madvise(data_ + allocated_, length, MADV_POPULATE_WRITE);
      allocated_ += length;
    } else if (errno != EINTR) {
      throw Error(sqlstate::out_of_memory, "out of memory")
          .detail("Could not take {} bytes of shared memory for PL/CUDA.", capacity);
    }
  }
}

void SharedBuffer::trim() {
  if (mapped_ > small_size) {
    free_pages(fd_, file_offset_ + small_size, mapped_ - small_size);
    forget_pages();
  }
}

void SharedBuffer::wipe() {
  const size_t size = std::min(most_mapped_, small_size);
  std::fill_n(map(size), size, std::byte{0});
}

void SharedBuffer::forget_pages() {
  unmap();
  allocated_ = std::min(allocated_, small_size);
}

}  // namespace plcuda::channel
