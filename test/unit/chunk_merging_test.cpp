#include <functional>

#include "gstore/format/merging.hpp"
#include "gstore_support.hpp"

namespace plcuda::gstore {
namespace {

using Ranges = std::vector<ChunkRange>;

Chunk chunk_of(uint32_t rows, uint32_t width = 4, uint32_t dead = 0) {
  const Summary summary{.value_bytes = uint64_t{rows} * width, .value_size = width};
  Chunk chunk{.number = 0, .id = 0, .header = {rows, {summary}}, .dead = RowSet(rows)};
  for (uint32_t row = 0; row < dead; ++row) {
    chunk.dead.add(row);
  }
  return chunk;
}

// A store that joins chunks as a commit does.
struct Simulation {
  void commit(uint32_t rows) {
    size_t start = chunks.size();
    MergeRun run;
    run.extend(chunks.emplace_back(chunk_of(rows, width)).header, true);
    while (start > 0 && run.extend(chunks[start - 1].header, false)) {
      --start;
    }
    const size_t first_new = chunks.size() - 1 - start;
    inserted += rows;
    // The ranges come last first, so joining one does not move the next.
    for (const ChunkRange range : choose_merges(std::span(chunks).subspan(start), first_new)) {
      const Ranges groups = group_chunks(chunks, {start + range.begin, start + range.end});
      std::for_each(groups.rbegin(), groups.rend(), [&](ChunkRange group) { join(group); });
    }
  }

  void join(ChunkRange group) {
    const std::span joined = std::span(chunks).subspan(group.begin, group.end - group.begin);
    uint32_t rows = 0;
    for (const Chunk& chunk : joined) {
      rows += chunk.live_rows();
    }
    ASSERT_TRUE(rows <= most_chunk_rows && uint64_t{rows} * width <= full_chunk_bytes);
    rewritten += rows;
    joined.front() = chunk_of(rows, width);
    const auto kept = chunks.begin() + static_cast<ptrdiff_t>(group.begin);
    chunks.erase(kept + 1, kept + std::ssize(joined));
  }

  // How many more chunks there are than if each were a quarter full.
  int64_t excess() const {
    const uint64_t full = std::min<uint64_t>(most_chunk_rows, full_chunk_bytes / width);
    return std::ssize(chunks) - static_cast<int64_t>(inserted / (full / 4));
  }

  uint32_t width;
  // NOLINTNEXTLINE(readability-redundant-member-init): g++ then lets an initialiser omit it.
  std::vector<Chunk> chunks{};
  uint64_t inserted = 0;
  uint64_t rewritten = 0;
};

TEST(ChunkMergingTest, SmallCommitsLeaveFewChunksAndRewriteLittle) {
  Dice dice(1);
  const std::pair<const char*, std::function<uint32_t(uint32_t)>> patterns[] = {
      {"single rows", [](uint32_t) { return 1; }},
      {"hundreds", [](uint32_t) { return 100; }},
      {"alternating", [](uint32_t i) { return i % 2 == 0 ? 1 : 500; }},
      {"bursts", [](uint32_t i) { return i % 50 == 0 ? 1000 : 1; }},
      {"growing", [](uint32_t i) { return 1 + i / 10; }},
      {"shrinking", [](uint32_t i) { return 1000 - i / 10; }},
      {"thirds", [](uint32_t i) { return std::array{729, 243, 81, 27, 9, 3, 1}[i % 7]; }},
      {"any magnitude", [&](uint32_t) { return 1 + dice.below(1U << dice.below(11)); }}};
  for (const auto& [name, rows_of] : patterns) {
    for (const uint32_t width : {4, 1024}) {
      Simulation store{width};
      int64_t most_excess = 0;
      for (uint32_t i = 0; i < 10'000; ++i) {
        store.commit(rows_of(i));
        most_excess = std::max(most_excess, store.excess());
      }
      EXPECT_LE(most_excess, 40) << name << ", width " << width;
      EXPECT_LE(store.rewritten, 8 * store.inserted) << name << ", width " << width;
    }
  }
}

TEST(ChunkMergingTest, AFewNewRowsDoNotRewriteAMuchLargerChunk) {
  std::vector<Chunk> chunks(9, chunk_of(1));
  chunks.front() = chunk_of(17);
  EXPECT_EQ(choose_merges(chunks, 8), (Ranges{{1, 9}}));
  EXPECT_EQ(choose_merges(chunks, 0), (Ranges{{0, 9}})) << "unless that is new as well";
  EXPECT_EQ(choose_merges(chunks, 9), Ranges()) << "nothing is new";
  chunks.front() = chunk_of(16);
  EXPECT_EQ(choose_merges(chunks, 8), (Ranges{{0, 9}}));
}

TEST(ChunkMergingTest, ALargeChunkPartsTheRanges) {
  std::vector<Chunk> chunks(17, chunk_of(1));
  for (const Chunk& large : {chunk_of(most_chunk_rows), chunk_of(1, full_chunk_bytes)}) {
    chunks[8] = large;
    EXPECT_EQ(choose_merges(chunks, 0), (Ranges{{9, 17}, {0, 8}}));
  }
}

TEST(ChunkMergingTest, GroupsAreFilledWithLiveRows) {
  const std::vector chunks{chunk_of(most_chunk_rows, 4, 10), chunk_of(10), chunk_of(1),
                           chunk_of(1, 2 * full_chunk_bytes), chunk_of(5, 4, 5)};
  EXPECT_EQ(group_chunks(chunks, {0, 4}), (Ranges{{0, 2}, {2, 3}, {3, 4}}));
  EXPECT_EQ(group_chunks(chunks, {4, 5}), (Ranges{{4, 5}}));
  EXPECT_EQ(group_chunks(chunks, {2, 2}), Ranges());
}

}  // namespace
}  // namespace plcuda::gstore
