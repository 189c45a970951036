// PostgreSQL's and pgvector's values, as far as the worker reads and writes them.
#pragma once

#include <cstdint>

#include "base/bytes.hpp"
#include "plcuda/typed/abi.h"

namespace plcuda::worker::typed {

inline constexpr size_t length_header_size = 4;

inline uint32_t length_header(size_t size) { return static_cast<uint32_t>(size) << 2; }
inline size_t length_of(const std::byte* value) { return load<uint32_t>(value) >> 2; }

// The dimensions, the lower bounds, any bitmap and the elements follow.
struct ArrayHeader {
  uint32_t length;
  int32_t dimensions;
  uint32_t data_offset;  // 0 without a bitmap.
  uint32_t element_type;
};

inline constexpr size_t array_data_alignment = 8;
inline constexpr size_t string_element_alignment = 4;

// Vectors and bit strings have their count after the length.
inline size_t header_size(abi::Form form) {
  return form == abi::Form::vector || form == abi::Form::bits ? 2 * length_header_size
                                                              : length_header_size;
}

}  // namespace plcuda::worker::typed
