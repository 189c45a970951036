#pragma once

#include "gstore/storage/directory.hpp"
#include "gstore/storage/pages.hpp"

namespace plcuda::gstore {

// Reads the segments of a store's chunks, by the columns that the store has now.
class ChunkReader {
 public:
  ChunkReader(std::shared_ptr<const Store> store, const storage::Version& version,
              Snapshot snapshot);

  const Store& store() const { return *store_; }

  // Empty if the chunk's header does not describe what read() gives.
  std::optional<Summary> summary(const Chunk& chunk, size_t column) const;
  void read(const Chunk& chunk, size_t column, Segment::Part part, Segment& segment) const;

  // Whether it holds values of a column that has been dropped.
  bool has_leftovers(const Chunk& chunk) const;

 private:
  bool needs_expanding(const Summary& summary, size_t column) const;

  std::shared_ptr<const Store> store_;
  std::vector<size_t> slots_;  // For each column. Past any chunk's if it was never written.
  storage::PageReader pages_;
};

}  // namespace plcuda::gstore
