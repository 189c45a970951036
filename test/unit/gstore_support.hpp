#pragma once

#include <random>

#include "gstore/format/chunk.hpp"
#include "support.hpp"

namespace plcuda::gstore {

// The bytes of a value. Empty for a NULL.
using Value = std::string;
using Values = std::vector<Value>;

inline constexpr ValueLayout text_layout{-1, 4, ValueLayout::Shape::opaque};
inline constexpr ValueLayout array_layout{-1, 4, ValueLayout::Shape::array};
inline constexpr ValueLayout vector_layout{-1, 4, ValueLayout::Shape::vector};

constexpr ValueLayout fixed_layout(int16_t length, uint8_t alignment) {
  return {length, alignment, ValueLayout::Shape::opaque};
}

inline Bytes view(const std::string& text) { return bytes_at(text.data(), text.size()); }

inline std::string copy_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline std::string words(std::initializer_list<uint32_t> numbers) {
  return copy_of(std::as_bytes(std::span(numbers)));
}

inline Value varlena(const std::string& body, bool compressed = false) {
  return words({static_cast<uint32_t>(body.size() + 4) << 2 | (compressed ? 2 : 0)}) + body;
}

class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}

  uint32_t below(size_t bound) { return engine_() % bound; }
  bool one_in(size_t count) { return below(count) == 0; }

  // None is zero, so they cannot pass for padding.
  std::string bytes(size_t count) {
    std::string text(count, 0);
    std::generate(text.begin(), text.end(), [&] { return static_cast<char>(1 + below(255)); });
    return text;
  }

 private:
  std::mt19937 engine_;
};

// A segment as it lies on disk.
struct StoredSegment {
  StoredSegment(ValueLayout layout, const Values& values) : layout(layout), rows(values.size()) {
    SegmentBuilder builder(layout);
    for (const Value& value : values) {
      value.empty() ? builder.add_null() : builder.add(view(value));
    }
    summary = builder.summary();
    bytes = copy_of(builder.head().bytes()) + copy_of(builder.values());
  }

  void read(Segment& segment, Segment::Part part) const {
    segment.load(summary, rows, layout, part, [&](std::span<std::byte> room) {
      if (room.size() > bytes.size()) {
        throw Error(sqlstate::data_corrupted, "the segment ends early");
      }
      std::memcpy(room.data(), bytes.data(), room.size());
    });
  }

  ValueLayout layout;
  uint32_t rows;
  Summary summary;
  std::string bytes;
};

}  // namespace plcuda::gstore
