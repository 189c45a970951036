#include "gstore/format/chunk.hpp"

#include "gstore/format/checks.hpp"

namespace plcuda::gstore {

ChunkHeader::ChunkHeader(uint32_t rows, std::vector<Summary> summaries)
    : rows_(rows), summaries_(std::move(summaries)) {
  uint64_t offset = 0;
  offsets_.reserve(summaries_.size());
  for (const Summary& summary : summaries_) {
    offsets_.push_back(offset);
    bytes_ += summary.total_bytes(rows);
    offset += summary.has(Summary::typed) ? 0 : summary.total_bytes(rows);
  }
}

ChunkHeader ChunkHeader::decode(Bytes bytes) {
  ByteReader reader(bytes);
  if (const auto format = reader.take<uint16_t>(); format != chunk_format) {
    throw Error(sqlstate::feature_not_supported, "gstore_fdw chunk format {} is not supported",
                format)
        .detail("This version of plcuda reads format {}.", chunk_format)
        .hint("Install the version of plcuda that wrote the data, or a later one.");
  }
  std::vector<Summary> summaries(reader.take<uint16_t>());
  const auto rows = reader.take<uint32_t>();
  for (Summary& summary : summaries) {
    summary = reader.take<Summary>();
  }
  require_intact(rows != 0 && rows <= most_chunk_rows && reader.rest().empty(),
                 "A chunk has an invalid header.");
  return {rows, std::move(summaries)};
}

ByteBuffer ChunkHeader::encode() const {
  ByteBuffer bytes;
  bytes.append(bytes_of(chunk_format));
  bytes.append(bytes_of(static_cast<uint16_t>(slots())));
  bytes.append(bytes_of(rows_));
  bytes.append(std::as_bytes(std::span(summaries_)));
  return bytes;
}

}  // namespace plcuda::gstore
