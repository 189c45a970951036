#include "gstore/format/image_builder.hpp"

#include <unordered_map>

#include "plcuda/image.h"

namespace plcuda::gstore {
namespace {

using Form = Placement::Form;

// How many parts two images start with that are the same.
size_t count_shared_parts(const ImagePlan& plan, const ImagePlan& base) {
  const size_t most = std::min(plan.parts.size(), base.parts.size());
  size_t count = 0;
  while (count < most && plan.parts[count].chunk_id == base.parts[count].chunk_id &&
         plan.parts[count].dead == base.parts[count].dead) {
    ++count;
  }
  return count;
}

// Writes one column, a part at a time and in order.
class ColumnFiller {
 public:
  ColumnFiller(const ImagePlan& plan, const ImagePlan& base, size_t column, size_t shared_parts,
               SegmentSource& source, ImageTarget& target)
      : plan_(plan),
        base_(base),
        column_(column),
        place_(plan.columns[column].placement),
        source_(source),
        target_(target) {
    if (column < base.columns.size()) {
      const Placement& old = base.columns[column].placement;
      base_has_values_ = old.type == place_.type && old.compressed == place_.compressed &&
                         old.form == place_.form && old.stride == place_.stride;
      if (base_has_values_ && old.has_bitmap() == place_.has_bitmap() &&
          old.values == place_.values) {
        copy_index(old, shared_parts);
      }
    }
  }

  // `base_part` is the same chunk in the base, if that has all the rows that are now live.
  void fill(size_t part, std::optional<size_t> base_part) {
    const RowSet& dead = plan_.parts[part].dead;
    const bool copies = base_has_values_ && base_part;
    const bool needs_index =
        part >= indexed_parts_ && (place_.has_bitmap() || place_.has_offsets());
    if (copies && !needs_index && dead == base_.parts[*base_part].dead) {
      copy(plan_.values_start(column_, part), base_.values_start(column_, *base_part),
           values_end(part) - plan_.values_start(column_, part));
      return;
    }

    const Segment& segment =
        source_.read(part, column_, copies ? Segment::Part::head : Segment::Part::whole);
    if (copies) {
      copy_values(segment, part, *base_part);
    } else {
      write_values(segment, part);
    }
    if (needs_index && place_.has_bitmap()) {
      write_bitmap(segment, part);
    } else if (needs_index) {
      write_offsets(segment, part);
    }
  }

  void finish() {
    if (pending_.size != 0) {
      target_.copy_from_base(pending_.offset, pending_.base_offset, pending_.size);
    }
    pending_ = {};
  }

 private:
  uint64_t first_row(size_t part) const {
    return part < plan_.parts.size() ? plan_.parts[part].first_row : plan_.rows;
  }

  uint64_t values_end(size_t part) const {
    if (part + 1 < plan_.parts.size()) {
      return plan_.values_start(column_, part + 1);
    }
    return place_.start + (place_.form == Form::ragged
                               ? place_.length
                               : place_.values + plan_.rows * place_.stride);
  }

  // What those rows of a segment take in an image.
  uint64_t room(const Segment& segment, uint32_t begin, uint32_t end) const {
    return place_.form == Form::ragged ? segment.offset(end) - segment.offset(begin)
                                       : uint64_t{end - begin} * place_.stride;
  }

  // Neighbouring copies become one, so an append costs one for each column.
  void copy(uint64_t offset, uint64_t base_offset, uint64_t size) {
    if (offset != pending_.offset + pending_.size ||
        base_offset != pending_.base_offset + pending_.size) {
      finish();
      pending_ = {.offset = offset, .base_offset = base_offset, .size = 0};
    }
    pending_.size += size;
  }

  void copy_index(const Placement& old, size_t parts) {
    // Only whole bytes of a bitmap can be copied.
    while (parts != 0 && place_.has_bitmap() && first_row(parts) % 8 != 0) {
      --parts;
    }
    indexed_parts_ = parts;
    const uint64_t rows = first_row(parts);
    if (place_.has_bitmap() || place_.has_offsets()) {
      copy(place_.index_start(plan_.rows), old.index_start(base_.rows),
           place_.has_bitmap() ? rows / 8 : rows * sizeof(uint32_t));
    }
  }

  void copy_values(const Segment& segment, size_t part, size_t base_part) {
    const RowSet& dead_in_base = base_.parts[base_part].dead;
    uint64_t offset = plan_.values_start(column_, part);
    uint64_t base_offset = base_.values_start(column_, base_part);
    uint32_t row = 0;
    plan_.parts[part].dead.for_each_gap([&](uint32_t begin, uint32_t end) {
      for (; row < begin; ++row) {
        base_offset += dead_in_base.contains(row) ? 0 : room(segment, row, row + 1);
      }
      const uint64_t size = room(segment, begin, end);
      copy(offset, base_offset, size);
      offset += size;
      base_offset += size;
      row = end;
    });
  }

  void write_values(const Segment& segment, size_t part) {
    static constexpr std::byte padding[16] = {};
    uint64_t offset = plan_.values_start(column_, part);
    plan_.parts[part].dead.for_each_gap([&](uint32_t begin, uint32_t end) {
      if (place_.form != Form::strided) {
        target_.write(offset, {segment.address(begin), segment.address(end)});
        offset += room(segment, begin, end);
        return;
      }
      for (uint32_t row = begin; row < end; ++row, offset += place_.stride) {
        if (const Bytes value = segment.value(row); !value.empty()) {
          target_.write(offset, value);
          // The target sends adjoining writes as one.
          target_.write(offset + value.size(), {padding, place_.stride - value.size()});
        }
      }
    });
  }

  // Starts with the bits that the last part left in its last byte.
  void write_bitmap(const Segment& segment, size_t part) {
    uint64_t bit = first_row(part) % 8;
    std::vector<uint8_t> bitmap((bit + first_row(part + 1) - first_row(part)) / 8 + 1);
    bitmap.front() = unfinished_byte_;
    plan_.parts[part].dead.for_each_gap([&](uint32_t begin, uint32_t end) {
      for (uint32_t row = begin; row < end; ++row, ++bit) {
        bitmap[bit / 8] |= static_cast<unsigned>(!segment.is_null(row)) << bit % 8;
      }
    });
    unfinished_byte_ = bitmap.back();
    const bool is_last = part + 1 == plan_.parts.size();
    target_.write(place_.index_start(plan_.rows) + first_row(part) / 8,
                  bytes_at(bitmap.data(), (is_last ? bit + 7 : bit) / 8));
  }

  // A column with a stride may be longer than an offset can say. That then only means "not NULL".
  void write_offsets(const Segment& segment, size_t part) {
    std::vector<uint32_t> offsets;
    offsets.reserve(first_row(part + 1) - first_row(part));
    uint64_t offset = plan_.values_start(column_, part) - place_.start;
    plan_.parts[part].dead.for_each_gap([&](uint32_t begin, uint32_t end) {
      for (uint32_t row = begin; row < end; ++row) {
        offsets.push_back(
            segment.is_null(row) ? 0 : std::min<uint64_t>(offset / image::unit_bytes, UINT32_MAX));
        offset += room(segment, row, row + 1);
      }
    });
    target_.write(place_.start + first_row(part) * sizeof(uint32_t),
                  std::as_bytes(std::span(offsets)));
  }

  struct Copy {
    uint64_t offset, base_offset, size;
  };

  const ImagePlan& plan_;
  const ImagePlan& base_;
  size_t column_;
  const Placement& place_;
  SegmentSource& source_;
  ImageTarget& target_;
  bool base_has_values_ = false;
  size_t indexed_parts_ = 0;
  Copy pending_{};
  uint8_t unfinished_byte_ = 0;
};

}  // namespace

void write_image_head(const ImagePlan& plan, std::span<const ImageColumn> columns, uint32_t table,
                      ImageTarget& target) {
  ByteBuffer head;
  head.append_zeros(sizeof(kern_data_store));
  auto& store = *reinterpret_cast<kern_data_store*>(head.data());
  store.length = plan.bytes;
  store.nitems = plan.rows;
  store.ncols = columns.size();
  store.table_oid = table;
  store.format = KDS_FORMAT_COLUMN;

  for (size_t i = 0; i < columns.size(); ++i) {
    const Placement& place = plan.columns[i].placement;
    head.append(bytes_of(kern_colmeta{.attbyval = static_cast<char>(columns[i].by_value),
                                      .attalign = static_cast<char>(columns[i].layout.alignment),
                                      .attlen = columns[i].layout.length,
                                      .attnum = static_cast<int16_t>(i + 1),
                                      .payload_offset = place.payload_offset,
                                      .atttypid = columns[i].type,
                                      .atttypmod = columns[i].type_modifier,
                                      .va_offset = place.start / image::unit_bytes,
                                      .va_length = place.length / image::unit_bytes,
                                      .values_offset = place.stride != 0 ? place.values : 0,
                                      .stride = place.stride,
                                      .null_count = place.nulls}));
  }
  for (const ImageColumn& column : columns) {
    char name[image::name_bytes] = {};
    column.name.copy(name, sizeof name - 1);
    head.append(bytes_of(name));
  }
  target.write(0, head.bytes());
}

void write_image_columns(const ImagePlan& plan, const ImagePlan& base, SegmentSource& source,
                         ImageTarget& target) {
  std::unordered_map<uint64_t, size_t> base_parts;
  for (size_t i = 0; i < base.parts.size(); ++i) {
    base_parts[base.parts[i].chunk_id] = i;
  }
  const size_t shared_parts = count_shared_parts(plan, base);
  std::vector<ColumnFiller> fillers;
  for (size_t column = 0; column < plan.columns.size(); ++column) {
    if (plan.columns[column].placement.form != Form::absent) {
      fillers.emplace_back(plan, base, column, shared_parts, source, target);
    }
  }

  // Chunk by chunk, which is the order on disk.
  for (size_t part = 0; part < plan.parts.size(); ++part) {
    const auto found = base_parts.find(plan.parts[part].chunk_id);
    const bool in_base =
        found != base_parts.end() && plan.parts[part].dead.includes(base.parts[found->second].dead);
    for (ColumnFiller& filler : fillers) {
      filler.fill(part, in_base ? std::optional(found->second) : std::nullopt);
    }
  }
  for (ColumnFiller& filler : fillers) {
    filler.finish();
  }
}

}  // namespace plcuda::gstore
