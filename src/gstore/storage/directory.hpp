// The records of a store's chunks: one with each chunk's header, and others that name its dead
// rows. A statement only adds records, so it never meets a row that a later command has changed.
#pragma once

#include "gstore/format/chunk.hpp"
#include "gstore/storage/versions.hpp"

namespace plcuda::gstore::storage {

struct Record {
  ItemPointerData address;
  Totals totals;
  bool is_ours;
};

struct ChunkRecords {
  Record header;
  std::vector<Record> deletions;
};

// Some chunks in order, with what stands for each in the table.
struct Listing {
  void append(Listing later);

  // Of the records that this transaction wrote, or of the others.
  Totals totals(bool ours) const;

  std::vector<Chunk> chunks;
  std::vector<ChunkRecords> records;
};

struct Directory {
  Listing read(Snapshot snapshot, int64_t from = 0, int64_t to = INT64_MAX) const;

  // The rest are for whoever holds the store's write lock, and see its latest state.

  // Goes backward, and stops short of the first chunk that is not wanted.
  using Wanted = std::function<bool(const ChunkHeader&)>;
  Listing read_before(int64_t number, const Wanted& is_wanted) const;
  int64_t next_number() const;

  // Each returns what it adds to the store's totals.
  Totals add_chunk(int64_t number, uint64_t id, const ChunkHeader& header, CommandId command) const;
  Totals add_deletion(int64_t number, const RowSet& rows, CommandId command) const;
  Totals remove_deletions(ChunkRecords& records) const;
  Totals remove_chunk(const Chunk& chunk, ChunkRecords& records) const;  // With its pages.

  Location location;
  int64_t lineage;
};

}  // namespace plcuda::gstore::storage
