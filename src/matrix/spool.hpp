// Append-only storage for an aggregate's input.
#pragma once

#include <cstddef>
#include <memory_resource>

#include "matrix/pacer.hpp"

namespace plcuda::matrix {

// A chain of chunks: unlike a buffer that doubles, it never moves what it holds and leaves little
// unused. It frees nothing, so its memory must come from an arena.
class Spool {
 public:
  explicit Spool(std::pmr::memory_resource& arena) : arena_(arena) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;

  // Contiguous room for the next `bytes`, with no particular alignment.
  std::byte* append(size_t bytes) {
    if (bytes > static_cast<size_t>(end_ - next_)) [[unlikely]] {
      add_chunk(bytes);
    }
    std::byte* room = next_;
    next_ += bytes;
    return room;
  }

  // Writes out all that was appended, in order and without gaps.
  void copy_to(std::byte* target, const Checkpoint& checkpoint) const;

 private:
  struct Chunk;

  void add_chunk(size_t record_bytes);

  std::pmr::memory_resource& arena_;
  std::byte* next_ = nullptr;
  std::byte* end_ = nullptr;
  Chunk* first_ = nullptr;
  Chunk* last_ = nullptr;
  size_t allocated_ = 0;
};

}  // namespace plcuda::matrix
