// Which small chunks a commit joins, so that many small writes scan as fast as one large one.
#pragma once

#include <span>
#include <vector>

#include "gstore/format/chunk.hpp"

namespace plcuda::gstore {

// A commit looks at this many chunks before its own.
inline constexpr size_t merge_look_back = 32;

struct ChunkRange {
  size_t begin;
  size_t end;

  bool operator==(const ChunkRange&) const = default;
};

// `chunks` are the last of a store, and those from `first_new` on are the transaction's. An old
// chunk is taken only into one that is half as large again, so a row is seldom rewritten.
std::vector<ChunkRange> choose_merges(std::span<const Chunk> chunks, size_t first_new);

// Cuts a range into runs whose live rows each fit one chunk.
std::vector<ChunkRange> group_chunks(std::span<const Chunk> chunks, ChunkRange range);

}  // namespace plcuda::gstore
