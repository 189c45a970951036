#pragma once

#include "gstore/storage/directory.hpp"

namespace plcuda::gstore {

// Gathers the rows of one chunk.
class ChunkWriter {
 public:
  explicit ChunkWriter(std::shared_ptr<const Store> store) : store_(std::move(store)) {}

  // May raise.
  void add_row(const Datum* values, const bool* nulls);

  // Adds the live rows of a chunk. `read(column)` gives each of its segments.
  void add_chunk(const Chunk& chunk, const std::function<const Segment&(size_t)>& read);

  bool empty() const { return rows_ == 0; }
  bool is_full() const { return rows_ == most_chunk_rows || bytes_ >= full_chunk_bytes; }
  size_t bytes() const { return bytes_; }

  // Leaves the rows here too. Returns what it adds to the store's totals.
  storage::Totals write(const storage::Version& version, int64_t number, CommandId command) const;
  void clear();

 private:
  void start();

  std::shared_ptr<const Store> store_;
  std::vector<SegmentBuilder> columns_;
  uint32_t rows_ = 0;
  size_t bytes_ = 0;
};

}  // namespace plcuda::gstore
