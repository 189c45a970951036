#include "gstore/format/segment.hpp"

#include "gstore/format/checks.hpp"

namespace plcuda::gstore {
namespace {

constexpr size_t length_header_bytes = 4;
constexpr size_t largest_value = (size_t{1} << 30) - 1;

// A chunk is closed at a few megabytes, and its last row may add one value of the largest size.
constexpr size_t largest_segment = size_t{2} << 30;

// The other forms of header are for short and external values.
bool has_valid_header(Bytes value, bool may_be_compressed) {
  const auto header = load<uint32_t>(value.data());
  return header >> 2 == value.size() &&
         ((header & 3) == 0 ||
          (may_be_compressed && is_compressed(value) && value.size() > 2 * length_header_bytes));
}

}  // namespace

uint16_t ValueLayout::payload_offset(Bytes value) const {
  struct ArrayHead {
    uint32_t header, dimensions, bitmap_end, element_type;
  };
  constexpr size_t most_dimensions = 6;
  constexpr size_t bytes_a_dimension = 8;
  constexpr uint16_t vector_head_bytes = 8;
  if (shape == Shape::opaque || is_compressed(value)) {
    return 0;
  }
  if (shape == Shape::vector) {
    return value.size() >= vector_head_bytes ? vector_head_bytes : 0;
  }
  if (value.size() < sizeof(ArrayHead)) {
    return 0;
  }
  const auto head = load<ArrayHead>(value.data());
  return head.bitmap_end == 0 && head.dimensions <= most_dimensions
             ? sizeof head + head.dimensions * bytes_a_dimension
             : 0;
}

size_t Summary::head_bytes(uint32_t rows) const {
  return bitmap_bytes(rows) +
         (has_sizes(rows) ? round_up(rows * sizeof(uint32_t), value_alignment) : 0);
}

void Summary::check(uint32_t rows, ValueLayout layout) const {
  bool fits = nulls < rows && has(variable) == layout.is_variable() &&
              value_bytes <= largest_segment && payload_offset % value_alignment == 0 &&
              payload_offset <= value_size;
  if (nulls == rows) {
    fits = value_bytes == 0;
  } else if (!layout.is_variable()) {
    fits &= value_size == layout.width() && value_bytes == uint64_t{rows} * value_size;
  } else if (value_size != 0) {
    fits &= value_size >= length_header_bytes && value_size <= largest_value &&
            value_bytes == (rows - nulls) * round_up(value_size, value_alignment);
  }
  require_intact(fits, "A chunk's header does not fit the type of a column.");
}

void SegmentBuilder::add_null() {
  null_rows_.push_back(rows_++);
  if (layout_.is_variable()) {
    sizes_.push_back(0);
  } else {
    values_.append_zeros(layout_.width());
  }
}

void SegmentBuilder::add(Bytes value) {
  const size_t room =
      layout_.is_variable() ? round_up(value.size(), value_alignment) : layout_.width();
  std::byte* const copy = values_.extend(room);
  std::memcpy(copy, value.data(), value.size());
  std::memset(copy + value.size(), 0, room - value.size());

  if (layout_.is_variable()) {
    const bool first = null_rows_.size() == rows_;
    const uint16_t payload_offset = layout_.payload_offset(value);
    variable_.value_size = first || variable_.value_size == value.size() ? value.size() : 0;
    variable_.payload_offset =
        variable_.value_size != 0 && (first || variable_.payload_offset == payload_offset)
            ? payload_offset
            : 0;
    variable_.flags |= Summary::variable | (is_compressed(value) ? Summary::compressed : 0);
    sizes_.push_back(value.size());
  }
  ++rows_;
}

Summary SegmentBuilder::summary() const {
  if (null_rows_.size() == rows_) {
    return Summary::all_null(rows_);
  }
  Summary summary = layout_.is_variable() ? variable_ : Summary{.value_size = layout_.width()};
  summary.value_bytes = values_.size();
  summary.nulls = null_rows_.size();
  return summary;
}

ByteBuffer SegmentBuilder::head() const {
  const Summary whole = summary();
  ByteBuffer head;
  head.append_zeros(whole.head_bytes(rows_));
  if (whole.has_bitmap(rows_)) {
    std::memset(head.data(), 0xff, rows_ / 8);
    if (rows_ % 8 != 0) {
      head.data()[rows_ / 8] = static_cast<std::byte>((1U << rows_ % 8) - 1);
    }
    for (const uint32_t row : null_rows_) {
      head.data()[row / 8] &= ~static_cast<std::byte>(1U << row % 8);
    }
  }
  if (whole.has_sizes(rows_)) {
    std::memcpy(head.data() + whole.bitmap_bytes(rows_), sizes_.data(), rows_ * sizeof(uint32_t));
  }
  return head;
}

void Segment::load(const SegmentBuilder& builder, uint32_t rows, ValueLayout layout) {
  const ByteBuffer head = builder.head();
  load(builder.summary(), rows, layout, Part::whole, [&](std::span<std::byte> room) {
    const auto after_head = std::copy_n(head.data(), head.size(), room.begin());
    std::copy(builder.values().begin(), builder.values().end(), after_head);
  });
}

std::span<std::byte> Segment::prepare(const Summary& summary, uint32_t rows, ValueLayout layout,
                                      Part part) {
  summary.check(rows, layout);
  summary_ = summary;
  rows_ = rows;
  const size_t size = part == Part::head ? summary.head_bytes(rows) : summary.total_bytes(rows);
  bytes_.clear();
  std::byte* const start = bytes_.extend(size);
  sizes_ = summary.has_sizes(rows) ? start + summary.bitmap_bytes(rows) : nullptr;
  values_ = start + summary.head_bytes(rows);
  stride_ = summary.value_bytes / std::max(rows, 1U);
  offsets_.clear();
  return {start, size};
}

void Segment::check(Part part) {
  if (summary_.has_bitmap(rows_)) {
    uint32_t present = 0;
    for (uint32_t row = 0; row < rows_; row += 64) {
      const auto word = plcuda::load<uint64_t>(bytes_.data() + row / 8);
      present += std::popcount(word << (64 - std::min(rows_ - row, 64U)));
    }
    require_intact(present == rows_ - summary_.nulls, "A column has a wrong count of NULLs.");
  }
  if (!summary_.has(Summary::variable) || summary_.nulls == rows_) {
    return;
  }

  constexpr const char* wrong_length = "A value has a wrong length.";
  if (summary_.nulls != 0 || sizes_ != nullptr) {
    offsets_.resize(rows_ + 1);
    for (uint32_t row = 0; row < rows_; ++row) {
      const uint32_t bytes = size(row);
      require_intact(is_null(row) ? bytes == 0 : bytes >= length_header_bytes, wrong_length);
      offsets_[row + 1] = offsets_[row] + round_up(bytes, value_alignment);
    }
    require_intact(offsets_.back() == summary_.value_bytes, wrong_length);
  }
  for (uint32_t row = 0; part == Part::whole && row < rows_; ++row) {
    require_intact(is_null(row) || has_valid_header(value(row), summary_.has(Summary::compressed)),
                   wrong_length);
  }
}

}  // namespace plcuda::gstore
