// A segment is one column of one chunk. docs/storage.md describes its bytes.
#pragma once

#include <vector>

#include "base/bytes.hpp"

namespace plcuda::gstore {

// Variable-length values start on this boundary, in a segment and in an image.
inline constexpr size_t value_alignment = 8;

// How the values of a column lie in memory.
struct ValueLayout {
  // What follows the header of a variable-length value.
  enum class Shape : uint8_t { opaque, array, vector };

  int16_t length;     // -1 if it varies.
  uint8_t alignment;  // In bytes.
  Shape shape;

  bool is_variable() const { return length < 0; }
  uint32_t width() const { return round_up(length, alignment); }

  // Where a value's elements start, or 0 if they cannot be indexed in place.
  uint16_t payload_offset(Bytes value) const;
};

inline bool is_compressed(Bytes value) { return (std::to_integer<int>(value[0]) & 3) == 2; }

// What a chunk's header says of a segment.
struct Summary {
  enum Flag : uint8_t { variable = 1, compressed = 2, typed = 4 };

  uint64_t value_bytes = 0;
  uint32_t nulls = 0;
  uint32_t value_size = 0;      // Of every value that is not NULL, or 0 if they differ.
  uint16_t payload_offset = 0;  // Likewise.
  uint8_t flags = 0;
  uint8_t reserved[5] = {};

  static Summary all_null(uint32_t rows) { return {.nulls = rows}; }

  bool has(Flag flag) const { return (flags & flag) != 0; }
  bool has_bitmap(uint32_t rows) const { return nulls != 0 && nulls != rows; }
  bool has_sizes(uint32_t rows) const { return value_size == 0 && nulls != rows; }

  // The head says which rows are NULL, and how long the others are.
  size_t bitmap_bytes(uint32_t rows) const { return has_bitmap(rows) ? round_up(rows, 64) / 8 : 0; }
  size_t head_bytes(uint32_t rows) const;
  size_t total_bytes(uint32_t rows) const { return head_bytes(rows) + value_bytes; }

  // Throws unless it could be true of that many values with that layout.
  void check(uint32_t rows, ValueLayout layout) const;
};

static_assert(sizeof(Summary) == 24);

class SegmentBuilder {
 public:
  explicit SegmentBuilder(ValueLayout layout) : layout_(layout) {}

  void add_null();

  // A value of fixed length, held in the first bytes of a word.
  void add_word(uint64_t word) {
    const size_t width = layout_.length;
    std::byte* const room = values_.extend(sizeof word);
    std::memcpy(room, &word, sizeof word);
    values_.shorten(sizeof word - width);
    ++rows_;
  }

  // A variable-length value has a header of four bytes, and may be compressed.
  void add(Bytes value);

  Summary summary() const;
  ByteBuffer head() const;
  Bytes values() const { return null_rows_.size() == rows_ ? Bytes() : values_.bytes(); }

  size_t memory_bytes() const {
    return values_.size() + (sizes_.size() + null_rows_.size()) * sizeof(uint32_t);
  }

 private:
  ValueLayout layout_;
  uint32_t rows_ = 0;
  Summary variable_;  // What the variable-length values so far have in common.
  std::vector<uint32_t> null_rows_;
  std::vector<uint32_t> sizes_;
  ByteBuffer values_;
};

// A segment, or its head alone, read back and checked.
class Segment {
 public:
  enum class Part { head, whole };

  // fill(span) must supply the first bytes of the segment. It is not called if none are needed.
  template <class Fill>
  void load(const Summary& summary, uint32_t rows, ValueLayout layout, Part part, Fill fill) {
    const std::span<std::byte> room = prepare(summary, rows, layout, part);
    if (!room.empty()) {
      fill(room);
    }
    check(part);
  }

  void load(const SegmentBuilder& builder, uint32_t rows, ValueLayout layout);

  const Summary& summary() const { return summary_; }
  uint32_t rows() const { return rows_; }

  bool is_null(uint32_t row) const {
    return summary_.nulls != 0 &&
           (summary_.nulls == rows_ ||
            (std::to_integer<int>(bytes_.data()[row / 8]) >> row % 8 & 1) == 0);
  }

  // 0 for a NULL.
  uint32_t size(uint32_t row) const {
    if (sizes_ != nullptr) {
      return plcuda::load<uint32_t>(sizes_ + row * sizeof(uint32_t));
    }
    return is_null(row) ? 0 : summary_.value_size;
  }

  // From the first value to this row's. It takes a row number up to rows().
  uint64_t offset(uint32_t row) const { return offsets_.empty() ? row * stride_ : offsets_[row]; }

  // These need the whole segment.
  const std::byte* address(uint32_t row) const { return values_ + offset(row); }
  Bytes value(uint32_t row) const { return {address(row), size(row)}; }

 private:
  std::span<std::byte> prepare(const Summary& summary, uint32_t rows, ValueLayout layout,
                               Part part);
  void check(Part part);

  Summary summary_;
  uint32_t rows_ = 0;
  ByteBuffer bytes_;
  const std::byte* sizes_ = nullptr;
  const std::byte* values_ = nullptr;
  uint64_t stride_ = 0;
  std::vector<uint64_t> offsets_;  // Only where there is no stride.
};

}  // namespace plcuda::gstore
