#include "matrix/spool.hpp"

#include <algorithm>
#include <bit>
#include <new>

namespace plcuda::matrix {
namespace {

// A hash aggregate keeps a spool for each group, so the first chunks are small.
constexpr size_t min_chunk_bytes = 256;
constexpr size_t max_chunk_bytes = size_t{1} << 20;
// A new chunk adds at most this fraction to the spool, which bounds the unused room.
constexpr size_t growth_divisor = 8;

}  // namespace

struct Spool::Chunk {
  Chunk* next = nullptr;
  size_t used = 0;  // Set when the next chunk is added.

  std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }
};

void Spool::add_chunk(size_t record_bytes) {
  // PostgreSQL rounds small allocations up to a power of two anyway.
  const size_t budget =
      std::bit_floor(std::clamp(allocated_ / growth_divisor, min_chunk_bytes, max_chunk_bytes));
  // The next records most likely have this length too, and then they fill the chunk exactly.
  const size_t capacity =
      std::max<size_t>(1, (budget - sizeof(Chunk)) / record_bytes) * record_bytes;
  auto* chunk = new (arena_.allocate(sizeof(Chunk) + capacity, alignof(Chunk))) Chunk;

  if (last_ == nullptr) {
    first_ = chunk;
  } else {
    last_->used = next_ - last_->data();
    last_->next = chunk;
  }
  last_ = chunk;
  next_ = chunk->data();
  end_ = next_ + capacity;
  allocated_ += capacity;
}

void Spool::copy_to(std::byte* target, const Checkpoint& checkpoint) const {
  Pacer pacer(checkpoint);
  for (Chunk* chunk = first_; chunk != nullptr; chunk = chunk->next) {
    const size_t used = chunk == last_ ? next_ - chunk->data() : chunk->used;
    pacer.copy(target, chunk->data(), used);
    target += used;
  }
}

}  // namespace plcuda::matrix
