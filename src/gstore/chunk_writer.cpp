#include "gstore/chunk_writer.hpp"

#include "gstore/datums.hpp"
#include "gstore/storage/dump_types.hpp"
#include "gstore/storage/pages.hpp"

namespace plcuda::gstore {

void ChunkWriter::start() {
  for (size_t i = columns_.size(); i < store_->columns.size(); ++i) {
    columns_.emplace_back(store_->columns[i].layout);
  }
}

void ChunkWriter::add_row(const Datum* values, const bool* nulls) {
  if (rows_ == 0) {
    start();
  }
  size_t bytes = 0;
  const Column* column = store_->columns.data();
  for (SegmentBuilder& segment : columns_) {
    if (column->by_value && !*nulls) {  // The usual case of a bulk load, without a call.
      segment.add_word(*values);
    } else if (!column->is_dropped()) {
      add_datum(segment, *column, {*values, *nulls});
    }
    bytes += segment.memory_bytes();
    ++column, ++values, ++nulls;
  }
  bytes_ = bytes;
  ++rows_;
}

void ChunkWriter::add_chunk(const Chunk& chunk, const std::function<const Segment&(size_t)>& read) {
  start();
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (store_->columns[i].is_dropped()) {
      continue;
    }
    const Segment& segment = read(i);
    chunk.dead.for_each_gap([&](uint32_t begin, uint32_t end) {
      for (uint32_t row = begin; row < end; ++row) {
        if (segment.is_null(row)) {
          columns_[i].add_null();
        } else {
          columns_[i].add(segment.value(row));
        }
      }
    });
  }
  rows_ += chunk.live_rows();
}

storage::Totals ChunkWriter::write(const storage::Version& version, int64_t number,
                                   CommandId command) const {
  const Location location = store_->location();
  const uint64_t id = storage::random_id();
  std::vector<Summary> summaries(version.slots.size(), Summary::all_null(rows_));
  std::vector<ByteBuffer> heads;
  std::vector<Bytes> stream;
  for (size_t slot = 0; slot < version.slots.size(); ++slot) {
    const auto column = static_cast<size_t>(version.slots[slot].attribute) - 1;
    if (column >= columns_.size() || store_->columns[column].is_dropped()) {
      continue;
    }
    const SegmentBuilder& segment = columns_[column];
    summaries[slot] = segment.summary();
    if (store_->columns[column].is_typed && summaries[slot].nulls != rows_) {
      summaries[slot].flags |= Summary::typed;
      const ByteBuffer value =
          storage::encode_typed_segment(store_->id, version.slots[slot], segment, rows_);
      storage::write_typed_page(location, id, slot, value.bytes(), command);
    } else {
      stream.push_back(heads.emplace_back(segment.head()).bytes());
      stream.push_back(segment.values());
    }
  }
  storage::write_pages(location, id, stream, command);
  return storage::Directory{location, version.lineage}.add_chunk(
      number, id, ChunkHeader(rows_, std::move(summaries)), command);
}

void ChunkWriter::clear() {
  columns_.clear();
  rows_ = 0;
  bytes_ = 0;
}

}  // namespace plcuda::gstore
