#pragma once

#include <cstddef>

#include "base/unique_fd.hpp"

namespace plcuda::channel {

// A mapping of one region of the channel's file, which grows as needed. An inaccessible page
// follows it, so an overrun faults instead of reaching a neighbour.
class SharedBuffer {
 public:
  // What trimming leaves in place.
  static constexpr size_t small_size = size_t{1} << 20;

  SharedBuffer(int fd, size_t file_offset) : fd_(fd), file_offset_(file_offset) {}
  SharedBuffer(const SharedBuffer&) = delete;
  SharedBuffer& operator=(const SharedBuffer&) = delete;
  ~SharedBuffer() { unmap(); }

  // Sizes rise in steps of an eighth at most, the same on both sides.
  static size_t capacity_for(size_t size);

  std::byte* data() const { return data_; }
  size_t mapped_size() const { return mapped_; }

  // Makes `size` bytes addressable. Growing moves data().
  std::byte* map(size_t size) {
    if (size > mapped_) {
      remap(capacity_for(size));
    }
    return data_;
  }

  // As map(), for writing: the pages are taken now, so that a lack of memory is an error here and
  // not a SIGBUS later.
  std::byte* allocate(size_t size) {
    map(size);
    if (size > allocated_) {
      take_pages(capacity_for(size));
    }
    return data_;
  }

  // Frees the pages past small_size, for both sides. The other must then call forget_pages().
  void trim();
  void forget_pages();

  // Zeroes what trimming leaves.
  void wipe();

 private:
  void remap(size_t capacity);
  void unmap();
  void take_pages(size_t capacity);

  int fd_;
  size_t file_offset_;
  std::byte* data_ = nullptr;
  size_t mapped_ = 0;
  size_t allocated_ = 0;
  size_t most_mapped_ = 0;
};

}  // namespace plcuda::channel
