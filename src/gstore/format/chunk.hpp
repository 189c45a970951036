// A chunk is a run of rows, stored column by column and never changed.
#pragma once

#include "gstore/format/row_set.hpp"
#include "gstore/format/segment.hpp"

namespace plcuda::gstore {

inline constexpr uint16_t chunk_format = 1;

// A row's number in its chunk has to fit the second half of a ctid.
inline constexpr uint32_t most_chunk_rows = 65536 - 64;
inline constexpr size_t full_chunk_bytes = size_t{8} << 20;

// A summary for each slot. The segments follow one another in that order, but for typed ones.
class ChunkHeader {
 public:
  ChunkHeader() = default;
  ChunkHeader(uint32_t rows, std::vector<Summary> summaries);

  static ChunkHeader decode(Bytes bytes);
  ByteBuffer encode() const;

  uint32_t rows() const { return rows_; }
  size_t slots() const { return summaries_.size(); }

  // A slot that is newer than the chunk holds NULLs.
  Summary summary(size_t slot) const {
    return slot < slots() ? summaries_[slot] : Summary::all_null(rows_);
  }
  uint64_t offset(size_t slot) const { return offsets_[slot]; }

  // Of all the segments.
  uint64_t bytes() const { return bytes_; }

 private:
  uint32_t rows_ = 0;
  uint64_t bytes_ = 0;
  std::vector<Summary> summaries_;
  std::vector<uint64_t> offsets_;
};

// A chunk as one snapshot sees it.
struct Chunk {
  int64_t number;  // Orders the chunks of a store.
  uint64_t id;     // Random, and stands for these contents for good.
  ChunkHeader header;
  RowSet dead;

  uint32_t live_rows() const { return header.rows() - dead.count(); }
};

}  // namespace plcuda::gstore
