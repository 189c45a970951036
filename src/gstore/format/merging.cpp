#include "gstore/format/merging.hpp"

namespace plcuda::gstore {
namespace {

constexpr size_t fewest_worth_merging = 8;

}  // namespace

bool MergeRun::extend(const ChunkHeader& chunk, bool is_new) {
  // How full it is, by rows or by bytes, where full_chunk_bytes is full.
  const uint64_t weight =
      std::max<uint64_t>(chunk.bytes(), chunk.rows() * (full_chunk_bytes / most_chunk_rows));
  const bool is_taken = weight < full_chunk_bytes / 4 && (is_new || weight <= 2 * weight_);
  weight_ += is_taken ? weight : 0;
  return is_taken;
}

std::vector<ChunkRange> choose_merges(std::span<const Chunk> chunks, size_t first_new) {
  std::vector<ChunkRange> ranges;
  for (size_t end = chunks.size(); end > first_new;) {
    size_t begin = end;
    for (MergeRun run; begin > 0 && run.extend(chunks[begin - 1].header, begin > first_new);) {
      --begin;
    }
    if (end - begin >= fewest_worth_merging) {
      ranges.push_back({begin, end});
    }
    end = std::min(begin, end - 1);
  }
  return ranges;
}

std::vector<ChunkRange> group_chunks(std::span<const Chunk> chunks, ChunkRange range) {
  std::vector<ChunkRange> groups;
  uint64_t rows = 0;
  uint64_t bytes = 0;
  for (size_t i = range.begin; i < range.end; ++i) {
    const Chunk& chunk = chunks[i];
    const uint64_t live_bytes = chunk.header.bytes() * chunk.live_rows() / chunk.header.rows();
    if (groups.empty() || rows + chunk.live_rows() > most_chunk_rows ||
        bytes + live_bytes > full_chunk_bytes) {
      groups.push_back({i, i});
      rows = bytes = 0;
    }
    rows += chunk.live_rows();
    bytes += live_bytes;
    ++groups.back().end;
  }
  return groups;
}

}  // namespace plcuda::gstore
