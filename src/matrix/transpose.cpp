#include "matrix/transpose.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "matrix/element.hpp"

namespace plcuda::matrix {
namespace {

// SSE2 and NEON, the baselines of x86-64 and AArch64, both have vectors of this size.
constexpr size_t vector_bytes = 16;

// A tile is transposed into a buffer, which is then copied out. Both matrices are thus walked in
// runs of whole cache lines, each line once, even where a power-of-two stride maps all the rows of
// a tile to one cache set.
constexpr size_t tile_bytes = size_t{64} << 10;
constexpr size_t target_run_bytes = 512;

// The buffer's rows are a line longer than the tile's, which spreads them over the cache sets.
constexpr size_t line_bytes = 64;
constexpr size_t buffer_bytes = tile_bytes + tile_bytes / target_run_bytes * line_bytes;

// The processor does not foresee the step from one row to the next in a wide matrix.
constexpr size_t prefetch_rows = 16;

// A corner of a row-major matrix of T.
template <class T, class Byte>
struct Corner {
  Byte* data;
  size_t width;

  Corner at(size_t row, size_t column) const {
    return {data + (row * width + column) * sizeof(T), width};
  }
};

template <class T>
class Transposer {
 public:
  using Source = Corner<T, const std::byte>;
  using Target = Corner<T, std::byte>;

  static void transpose(Source source, Target target, Shape shape, Pacer& pacer) {
    const Shape tile = tile_shape(shape);
    alignas(line_bytes) std::array<std::byte, buffer_bytes> buffer;
    for (size_t left = 0; left < shape.width; left += tile.width) {
      for (size_t top = 0; top < shape.height; top += tile.height) {
        const Shape part{std::min(tile.height, shape.height - top),
                         std::min(tile.width, shape.width - left)};
        if (part.height == shape.height) {
          // The tile spans whole rows of the result, so the buffer would gain nothing.
          transpose_tile(source.at(0, left), target.at(left, 0), part);
          pacer.advance(part.elements() * sizeof(T));
          continue;
        }
        const Target staged{buffer.data(), part.height + line};
        transpose_tile(source.at(top, left), staged, part);
        for (size_t row = 0; row < part.width; ++row) {
          pacer.copy(target.at(left + row, top).data, staged.at(row, 0).data,
                     part.height * sizeof(T));
        }
      }
    }
  }

 private:
  // NOLINTNEXTLINE(modernize-use-using): GCC ignores the attribute in a dependent alias.
  typedef T Vector __attribute__((vector_size(vector_bytes)));
  static constexpr size_t lanes = vector_bytes / sizeof(T);
  static constexpr size_t line = line_bytes / sizeof(T);

  // In a narrow or flat matrix a tile makes up its size in the other direction.
  static Shape tile_shape(Shape matrix) {
    constexpr size_t elements = tile_bytes / sizeof(T);
    const size_t height = std::min(matrix.height, target_run_bytes / sizeof(T));
    const size_t width = std::min(matrix.width, elements / height / lanes * lanes);
    return {std::max(height, elements / width / lanes * lanes), width};
  }

  static void transpose_tile(Source source, Target target, Shape shape) {
    const Shape squares{shape.height / lanes * lanes, shape.width / lanes * lanes};
    for (size_t row = 0; row < squares.height; row += lanes) {
      const bool rows_ahead = row + prefetch_rows < squares.height;
      for (size_t column = 0; column < squares.width; column += lanes) {
        if (rows_ahead && column % line == 0) {
          for (size_t i = 0; i < lanes; ++i) {
            __builtin_prefetch(source.at(row + prefetch_rows + i, column).data);
          }
        }
        transpose_square(source.at(row, column), target.at(column, row));
      }
    }
    // The edges, each with its long side in the inner loop.
    for (size_t column = squares.width; column < shape.width; ++column) {
#pragma GCC unroll 4
      for (size_t row = 0; row < squares.height; ++row) {
        store(target.at(column, row).data, load<T>(source.at(row, column).data));
      }
    }
    for (size_t row = squares.height; row < shape.height; ++row) {
#pragma GCC unroll 4
      for (size_t column = 0; column < shape.width; ++column) {
        store(target.at(column, row).data, load<T>(source.at(row, column).data));
      }
    }
  }

  // Transposes lanes x lanes elements in registers. Interleaving the upper rows with the lower
  // ones rotates the bits of each element's index by one, so log2(lanes) rounds swap the bits of
  // its row with those of its column.
  static void transpose_square(Source source, Target target) {
    constexpr auto each_lane = std::make_index_sequence<lanes>{};
    Vector rows[lanes];
#pragma GCC unroll 16
    for (size_t i = 0; i < lanes; ++i) {
      rows[i] = load<Vector>(source.at(i, 0).data);
    }
#pragma GCC unroll 4
    for (size_t round = 1; round < lanes; round *= 2) {
      Vector mixed[lanes];
#pragma GCC unroll 8
      for (size_t i = 0; i < lanes / 2; ++i) {
        mixed[2 * i] = interleave<0>(rows[i], rows[i + lanes / 2], each_lane);
        mixed[2 * i + 1] = interleave<lanes / 2>(rows[i], rows[i + lanes / 2], each_lane);
      }
#pragma GCC unroll 16
      for (size_t i = 0; i < lanes; ++i) {
        rows[i] = mixed[i];
      }
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < lanes; ++i) {
      store(target.at(i, 0).data, rows[i]);
    }
  }

  // a[first], b[first], a[first + 1], b[first + 1], ...
  template <size_t first, size_t... lane>
  static Vector interleave(Vector a, Vector b, std::index_sequence<lane...> /*each_lane*/) {
    return __builtin_shufflevector(a, b, (first + lane / 2 + lane % 2 * lanes)...);
  }
};

}  // namespace

void transpose(const std::byte* source, std::byte* target, size_t height, size_t width,
               size_t element_size, const std::function<void()>& checkpoint) {
  Pacer pacer(checkpoint);
  if (height <= 1 || width <= 1) {
    pacer.copy(target, source, height * width * element_size);
    return;
  }
  transpose_part(source, width, target, height, {height, width}, element_size, pacer);
}

void transpose_part(const std::byte* source, size_t source_width, std::byte* target,
                    size_t target_width, Shape shape, size_t element_size, Pacer& pacer) {
  if (shape.empty()) {
    return;
  }
  with_element_type(element_size, [&]<class T>(T) {
    Transposer<T>::transpose({source, source_width}, {target, target_width}, shape, pacer);
  });
}

}  // namespace plcuda::matrix
