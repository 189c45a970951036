#include "gstore/chunk_reader.hpp"

#include <algorithm>

#include "gstore/datums.hpp"
#include "gstore/format/checks.hpp"
#include "gstore/storage/dump_types.hpp"

namespace plcuda::gstore {
namespace {

// PostgreSQL's own rule for a sequential scan.
bool would_flush_buffers(int64_t bytes) { return bytes / BLCKSZ > NBuffers / 4; }

// For values that were written while the column had compression.
void expand(const Column& column, Segment& segment) {
  SegmentBuilder expanded(column.layout);
  pg::call([&] {
    for (uint32_t row = 0; row < segment.rows(); ++row) {
      add_datum(expanded, column, {PointerGetDatum(segment.address(row)), segment.is_null(row)});
    }
  });
  segment.load(expanded, segment.rows(), column.layout);
}

}  // namespace

ChunkReader::ChunkReader(std::shared_ptr<const Store> store, const storage::Version& version,
                         Snapshot snapshot)
    : store_(std::move(store)),
      slots_(store_->columns.size(), SIZE_MAX),
      pages_{store_->location(), snapshot, would_flush_buffers(version.totals.bytes)} {
  for (size_t slot = 0; slot < version.slots.size(); ++slot) {
    const auto [attribute, type] = version.slots[slot];
    const auto column = static_cast<size_t>(attribute) - 1;
    if (column < slots_.size() && !store_->columns[column].is_dropped()) {
      if (store_->columns[column].declared_type != type) {
        throw storage::type_has_changed();
      }
      slots_[column] = slot;
    }
  }
}

bool ChunkReader::needs_expanding(const Summary& summary, size_t column) const {
  return summary.has(Summary::compressed) && !store_->columns[column].compressed;
}

std::optional<Summary> ChunkReader::summary(const Chunk& chunk, size_t column) const {
  const Summary stored = chunk.header.summary(slots_[column]);
  if (stored.has(Summary::typed) || needs_expanding(stored, column)) {
    return std::nullopt;
  }
  return stored;
}

void ChunkReader::read(const Chunk& chunk, size_t column, Segment::Part part,
                       Segment& segment) const {
  const Column& definition = store_->columns[column];
  const size_t slot = slots_[column];
  const Summary stored = chunk.header.summary(slot);
  const uint32_t rows = chunk.header.rows();
  if (stored.has(Summary::typed)) {
    pages_.read_typed(chunk.id, slot, [&](Bytes bytes) {
      storage::decode_typed_segment(bytes, definition.declared_type, rows, segment);
    });
  } else {
    require_intact(!definition.is_typed || stored.nulls == rows, "A column has lost its type.");
    segment.load(
        stored, rows, definition.layout,
        needs_expanding(stored, column) ? Segment::Part::whole : part,
        [&](std::span<std::byte> room) { pages_.read(chunk.id, chunk.header.offset(slot), room); });
  }
  if (needs_expanding(segment.summary(), column)) {
    expand(definition, segment);
  }
}

bool ChunkReader::has_leftovers(const Chunk& chunk) const {
  uint64_t in_use = 0;
  for (const size_t slot : slots_) {
    in_use += chunk.header.summary(slot).total_bytes(chunk.header.rows());
  }
  return in_use != chunk.header.bytes();
}

}  // namespace plcuda::gstore
