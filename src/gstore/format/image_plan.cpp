#include "gstore/format/image_plan.hpp"

#include "gstore/format/checks.hpp"
#include "plcuda/image.h"

namespace plcuda::gstore {
namespace {

using Form = Placement::Form;

constexpr uint64_t column_alignment = 256;
constexpr uint64_t stride_alignment = 16;  // That of the widest load.
constexpr uint64_t most_ragged_bytes = uint64_t{UINT32_MAX} * image::unit_bytes;

// With a stride a NULL takes the room of a value, which a sparse column cannot afford.
constexpr uint64_t most_bytes_for_sparse_nulls = uint64_t{64} << 20;

// What is true of the live rows of a column.
struct Tally {
  void add(uint64_t count, uint32_t size, uint16_t payload) {
    if (count != 0) {
      value_size = present == 0 || value_size == size ? size : 0;
      payload_offset = present == 0 || payload_offset == payload ? payload : 0;
      present += count;
    }
  }

  uint64_t present = 0;
  uint64_t value_bytes = 0;  // If they were packed.
  uint32_t value_size = 0;
  uint16_t payload_offset = 0;
};

void count_rows(const Segment& segment, const RowSet& dead, std::optional<ValueLayout> examine,
                Tally& tally) {
  dead.for_each_gap([&](uint32_t begin, uint32_t end) {
    tally.value_bytes += segment.offset(end) - segment.offset(begin);
    for (uint32_t row = begin; row < end; ++row) {
      if (!segment.is_null(row)) {
        tally.add(1, segment.size(row),
                  examine ? examine->payload_offset(segment.value(row))
                          : segment.summary().payload_offset);
      }
    }
  });
}

// Dead rows do not count: once its last NULL or odd value is deleted, a column is regular again.
void count_chunk(const Chunk& chunk, size_t index, size_t column, ValueLayout layout,
                 SegmentSource& source, Tally& tally) {
  const std::optional<Summary> known = source.summary(index, column);
  const Summary summary =
      known ? *known : source.read(index, column, Segment::Part::head).summary();
  const uint32_t rows = chunk.header.rows();
  summary.check(rows, layout);

  const bool may_prove_regular =
      layout.shape != ValueLayout::Shape::opaque && summary.payload_offset == 0 &&
      (tally.present == 0 || (tally.value_size != 0 && tally.payload_offset != 0));
  if (chunk.dead.empty() || summary.nulls == rows) {
    tally.add(rows - summary.nulls, summary.value_size, summary.payload_offset);
    tally.value_bytes += summary.value_bytes;
  } else if (may_prove_regular) {
    count_rows(source.read(index, column, Segment::Part::whole), chunk.dead, layout, tally);
  } else if (summary.head_bytes(rows) != 0) {
    count_rows(source.read(index, column, Segment::Part::head), chunk.dead, std::nullopt, tally);
  } else {
    tally.add(chunk.live_rows(), summary.value_size, summary.payload_offset);
    tally.value_bytes += chunk.live_rows() * (summary.value_bytes / rows);
  }
}

// With some to spare, so that appending a few rows seldom changes every offset.
uint64_t room_for_offsets(uint64_t rows) {
  const uint64_t bytes = rows * sizeof(uint32_t);
  return round_up(bytes, std::max(column_alignment, std::bit_floor(bytes) / 16));
}

void choose_form(Placement& place, const ImageColumn& column, const Tally& tally, uint64_t rows) {
  const uint64_t stride = round_up(tally.value_size, stride_alignment);
  const bool too_sparse =
      place.nulls > tally.present && place.nulls * stride > most_bytes_for_sparse_nulls;
  if (!column.layout.is_variable()) {
    place.form = Form::fixed;
    place.stride = column.layout.width();
    place.length = round_up(rows * place.stride, value_alignment) +
                   (place.nulls != 0 ? round_up(rows, 64) / 8 : 0);
  } else if (stride != 0 && tally.payload_offset != 0 && !too_sparse) {
    place.form = Form::strided;
    place.stride = stride;
    place.payload_offset = tally.payload_offset;
    place.values = room_for_offsets(rows) + round_up(tally.payload_offset, column_alignment) -
                   tally.payload_offset;
    // A kernel may load whole strides, starting from the elements.
    place.length = place.values + rows * stride + tally.payload_offset;
  } else {
    place.form = Form::ragged;
    place.values = room_for_offsets(rows);
    place.length = place.values + tally.value_bytes;
    if (place.length > most_ragged_bytes) {
      throw Error(sqlstate::program_limit_exceeded, "column \"{}\" is too large for an image",
                  column.name)
          .detail("Its values differ in length and take {} bytes. The most is {}.", place.length,
                  most_ragged_bytes)
          .hint("Give its values one length, or split the table.");
    }
  }
}

ImagePlan::Column plan_column(const ImageColumn& column, size_t number,
                              std::span<const Chunk> chunks, uint64_t rows, SegmentSource& source) {
  ImagePlan::Column planned{.placement = {.type = column.type, .compressed = column.compressed},
                            .part_offsets = {}};
  Tally tally;
  for (size_t i = 0; column.type != 0 && i < chunks.size(); ++i) {
    planned.part_offsets.push_back(tally.value_bytes);
    count_chunk(chunks[i], i, number, column.layout, source, tally);
  }
  planned.placement.nulls = rows - tally.present;
  if (tally.present != 0) {
    choose_form(planned.placement, column, tally, rows);
  }
  if (planned.placement.form != Form::ragged) {
    planned.part_offsets = {};
  }
  return planned;
}

}  // namespace

ImagePlan ImagePlan::make(std::span<const ImageColumn> columns, std::span<const Chunk> chunks,
                          SegmentSource& source) {
  ImagePlan plan;
  plan.parts.reserve(chunks.size());
  for (const Chunk& chunk : chunks) {
    plan.parts.push_back({.chunk_id = chunk.id, .first_row = plan.rows, .dead = chunk.dead});
    plan.rows += chunk.live_rows();
  }
  if (plan.rows > UINT32_MAX) {
    throw Error(sqlstate::program_limit_exceeded, "table has too many rows for an image")
        .detail("It has {}. The most is {}.", plan.rows, UINT32_MAX)
        .hint("Split the table, or keep several values in each row.");
  }

  plan.bytes =
      sizeof(kern_data_store) + columns.size() * (sizeof(kern_colmeta) + image::name_bytes);
  for (size_t i = 0; i < columns.size(); ++i) {
    Placement& place =
        plan.columns.emplace_back(plan_column(columns[i], i, chunks, plan.rows, source)).placement;
    if (place.form != Form::absent) {
      place.start = round_up(plan.bytes, column_alignment);
      plan.bytes = place.start + place.length;
    }
  }
  plan.bytes = std::max<uint64_t>(round_up(plan.bytes, column_alignment), KDS_LEAST_LENGTH);
  return plan;
}

uint64_t ImagePlan::values_start(size_t column, size_t part) const {
  const auto& [place, part_offsets] = columns[column];
  return place.start + place.values +
         (place.form == Form::ragged ? part_offsets[part] : parts[part].first_row * place.stride);
}

ByteBuffer ImagePlan::encode() const {
  ByteBuffer out;
  const auto put = [&out](uint64_t number) { out.append(bytes_of(number)); };
  for (const uint64_t number : {rows, bytes, parts.size(), columns.size()}) {
    put(number);
  }
  for (const Part& part : parts) {
    const ByteBuffer dead = part.dead.encode();
    for (const uint64_t number :
         {part.chunk_id, part.first_row, uint64_t{part.dead.rows()}, dead.size()}) {
      put(number);
    }
    out.append(dead.bytes());
  }
  for (const Column& column : columns) {
    out.append(bytes_of(column.placement));
    out.append(std::as_bytes(std::span(column.part_offsets)));
  }
  return out;
}

ImagePlan ImagePlan::decode(Bytes bytes) {
  ByteReader in(bytes);
  const auto get = [&in] { return in.take<uint64_t>(); };
  ImagePlan plan;
  plan.rows = get();
  plan.bytes = get();
  const auto count_of = [&](size_t least_bytes) {
    const uint64_t count = get();
    require_intact(count <= bytes.size() / least_bytes, "A record ends early.");
    return count;
  };
  plan.parts.resize(count_of(4 * sizeof(uint64_t)));
  plan.columns.resize(count_of(sizeof(Placement)));
  for (Part& part : plan.parts) {
    part.chunk_id = get();
    part.first_row = get();
    const uint64_t rows = get();
    require_intact(rows != 0 && rows <= most_chunk_rows, "A chunk has an invalid header.");
    part.dead = RowSet::decode(in.take(get()), rows);
  }
  for (Column& column : plan.columns) {
    column.placement = in.take<Placement>();
    column.part_offsets.resize(column.placement.form == Form::ragged ? plan.parts.size() : 0);
    for (uint64_t& offset : column.part_offsets) {
      offset = get();
    }
  }
  return plan;
}

}  // namespace plcuda::gstore
