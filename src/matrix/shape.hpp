// The size of a matrix, and the largest that an array can hold.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

namespace plcuda::matrix {

struct Shape {
  size_t height = 0;
  size_t width = 0;

  constexpr size_t elements() const { return height * width; }
  constexpr bool empty() const { return height == 0 || width == 0; }
  // Those of the array that holds the matrix.
  constexpr int dimensions() const { return empty() ? 0 : (width == 1 ? 1 : 2); }

  bool operator==(const Shape&) const = default;
};

inline constexpr size_t max_array_bytes = 0x3fff'ffff;
inline constexpr size_t max_array_elements = max_array_bytes / 8;

constexpr size_t array_header_bytes(int dimensions) {
  return 16 + 8 * static_cast<size_t>(dimensions);
}

constexpr size_t max_elements(int dimensions, size_t element_size) {
  return std::min(max_array_elements,
                  (max_array_bytes - array_header_bytes(dimensions)) / element_size);
}

// Throws unless an array can hold the matrix. An aggregate passes the input row that it is adding.
void check_fits_in_array(Shape shape, size_t element_size, std::optional<size_t> input_row = {});

}  // namespace plcuda::matrix
