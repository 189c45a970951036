// Which small chunks a commit joins, so that many small writes scan as fast as one large one.
#pragma once

#include <span>
#include <vector>

#include "gstore/format/chunk.hpp"

namespace plcuda::gstore {

// Gathers chunks to join, from the last one backward. An old chunk is taken only into one that is
// half as large again, so a row is seldom rewritten.
class MergeRun {
 public:
  // False if the run cannot take it.
  bool extend(const ChunkHeader& chunk, bool is_new);

 private:
  uint64_t weight_ = 0;
};

struct ChunkRange {
  size_t begin;
  size_t end;

  bool operator==(const ChunkRange&) const = default;
};

// `chunks` are the last of a store, and those from `first_new` on are the transaction's.
std::vector<ChunkRange> choose_merges(std::span<const Chunk> chunks, size_t first_new);

// Cuts a range into runs whose live rows each fit one chunk.
std::vector<ChunkRange> group_chunks(std::span<const Chunk> chunks, ChunkRange range);

}  // namespace plcuda::gstore
