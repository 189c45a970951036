#include "matrix/bind.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "matrix/transpose.hpp"

namespace plcuda::matrix {
namespace {

// The target is written in bands of rows that stay in the cache while each block adds its part.
constexpr size_t band_bytes = size_t{32} << 10;
// Yet a narrow block should give at least a whole cache line to each band.
constexpr size_t min_band_rows = 64;

struct Rows {
  std::byte* target;
  size_t target_stride;
  const std::byte* source;
  size_t source_stride;
  size_t count;
};

// Copies rows of N to 2N bytes as two moves that may overlap, which spares a call to memcpy.
template <size_t N>
void copy_short_rows(Rows rows, size_t bytes) {
  const auto for_each_row = [rows](auto copy) {
#pragma GCC unroll 4
    for (size_t i = 0; i < rows.count; ++i) {
      copy(rows.target + i * rows.target_stride, rows.source + i * rows.source_stride);
    }
  };
  if (bytes == N) {
    for_each_row([](std::byte* to, const std::byte* from) { std::memcpy(to, from, N); });
  } else {
    for_each_row([tail = bytes - N](std::byte* to, const std::byte* from) {
      std::memcpy(to, from, N);
      std::memcpy(to + tail, from + tail, N);
    });
  }
}

void copy_rows(Rows rows, size_t bytes, Pacer& pacer) {
  if (bytes == rows.target_stride && bytes == rows.source_stride) {
    pacer.copy(rows.target, rows.source, rows.count * bytes);
    return;
  }
  if (bytes > 32) {
    for (size_t i = 0; i < rows.count; ++i) {
      pacer.copy(rows.target + i * rows.target_stride, rows.source + i * rows.source_stride, bytes);
    }
    return;
  }
  if (bytes >= 16) {
    copy_short_rows<16>(rows, bytes);
  } else if (bytes >= 8) {
    copy_short_rows<8>(rows, bytes);
  } else if (bytes >= 4) {
    copy_short_rows<4>(rows, bytes);
  } else if (bytes >= 2) {
    copy_short_rows<2>(rows, bytes);
  } else {
    copy_short_rows<1>(rows, bytes);
  }
  pacer.advance(rows.count * bytes);
}

// Writes a matrix from the top down.
class Writer {
 public:
  Writer(std::byte* target, size_t width, size_t element_size, const Checkpoint& checkpoint)
      : next_row_(target),
        element_size_(element_size),
        stride_(width * element_size),
        band_rows_(std::max(min_band_rows, band_bytes / stride_)),
        pacer_(checkpoint) {}

  // Adds `height` rows that hold the blocks side by side.
  void add_rows(std::span<const Block> blocks, size_t height) {
    const size_t gapless_rows = rows_without_padding(blocks);
    for (size_t top = 0; top < height; top += band_rows_) {
      const size_t bottom = std::min(height, top + band_rows_);
      const size_t first_padded = std::clamp(gapless_rows, top, bottom);
      pacer_.zero(next_row_ + (first_padded - top) * stride_, (bottom - first_padded) * stride_);

      std::byte* corner = next_row_;
      for (const Block& block : blocks) {
        if (!block.shape.empty()) {
          if (top < block.shape.height) {
            place(block, top, std::min(bottom, block.shape.height) - top, corner);
          }
          corner += block.shape.width * element_size_;
        }
      }
      next_row_ += (bottom - top) * stride_;
    }
  }

 private:
  size_t rows_without_padding(std::span<const Block> blocks) const {
    size_t width = 0;
    size_t height = SIZE_MAX;
    for (const Block& block : blocks) {
      if (!block.shape.empty()) {
        width += block.shape.width;
        height = std::min(height, block.shape.height);
      }
    }
    return width * element_size_ == stride_ ? height : 0;
  }

  // Copies `count` of the block's rows, starting with row `top`.
  void place(const Block& block, size_t top, size_t count, std::byte* corner) {
    const size_t bytes = block.shape.width * element_size_;
    switch (block.layout) {
      case Layout::row_major:
        copy_rows({corner, stride_, block.values + top * bytes, bytes, count}, bytes, pacer_);
        break;
      case Layout::column_major:
        transpose_part(block.values + top * element_size_, block.shape.height, corner,
                       stride_ / element_size_, {block.shape.width, count}, element_size_, pacer_);
        break;
      case Layout::uniform:
        // The first row from the element, then the others from the first.
        pacer_.in_steps(bytes, [&](size_t at, size_t length) {
          copy_rows({corner + at, element_size_, block.values, 0, length / element_size_},
                    element_size_, pacer_);
        });
        copy_rows({corner + stride_, stride_, corner, 0, count - 1}, bytes, pacer_);
        break;
    }
  }

  std::byte* next_row_;
  size_t element_size_;
  size_t stride_;
  size_t band_rows_;
  Pacer pacer_;
};

}  // namespace

Shape bound_shape(Axis axis, Shape first, Shape second) {
  if (first.empty() || second.empty()) {
    return first.empty() ? second : first;
  }
  if (axis == Axis::rows) {
    return {first.height + second.height, std::max(first.width, second.width)};
  }
  return {std::max(first.height, second.height), first.width + second.width};
}

Block scalar_block(Axis axis, const std::byte* value, Shape neighbour) {
  Shape shape{1, 1};
  if (!neighbour.empty()) {
    shape = axis == Axis::rows ? Shape{1, neighbour.width} : Shape{neighbour.height, 1};
  }
  return {.shape = shape, .values = value, .layout = Layout::uniform};
}

void bind_blocks(Axis axis, std::span<const Block> blocks, std::byte* target, size_t element_size,
                 const Checkpoint& checkpoint) {
  Shape shape;
  for (const Block& block : blocks) {
    shape = bound_shape(axis, shape, block.shape);
  }
  if (shape.empty()) {
    return;
  }
  Writer writer(target, shape.width, element_size, checkpoint);
  if (axis == Axis::columns) {
    writer.add_rows(blocks, shape.height);
    return;
  }
  for (const Block& block : blocks) {
    if (!block.shape.empty()) {
      writer.add_rows({&block, 1}, block.shape.height);
    }
  }
}

}  // namespace plcuda::matrix
