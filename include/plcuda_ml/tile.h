// Some features of 32 rows, in shared memory. It lies as they do in the store, so that it fills by
// wide and coalesced copies, and a kernel can then read it in whatever order suits its products.
#pragma once

#include "plcuda_ml/async_copy.h"
#include "plcuda_ml/features.h"

namespace plcuda_ml {

template <class T, bool IsByRows, unsigned Width>
class alignas(16) Tile {
 public:
  __device__ T& operator()(unsigned row, unsigned feature) {
    return IsByRows ? lines_[row][feature] : lines_[feature][row];
  }

  // By a warp, from a row and a feature that exist. What is out of range becomes zeros.
  __device__ void start_loading(const Features<T>& features, uint32_t row, uint32_t feature) {
    constexpr unsigned line_lanes = line_length / piece;
    const uint32_t rows_left = features.rows - row;
    const uint32_t features_left = features.width - feature;
    const uint32_t lines_left = IsByRows ? rows_left : features_left;
    const uint32_t length = IsByRows ? features_left : rows_left;
    const unsigned place = own_lane() % line_lanes * piece;
    const unsigned size = place < length ? Min(length - place, piece) * sizeof(T) : 0;
    const size_t offset = (IsByRows ? feature : row) + (size != 0 ? place : 0);
#pragma unroll
    for (unsigned first = 0; first < line_count; first += warp_lanes / line_lanes) {
      const unsigned line = first + own_lane() / line_lanes;
      const uint32_t source_line = (IsByRows ? row : feature) + Min(line, lines_left - 1);
      const T* const source = IsByRows ? features.first + size_t{source_line} * features.stride
                                       : features.start_of(source_line);
      start_copy(&lines_[line][place], source + offset, line < lines_left ? size : 0);
    }
  }

 private:
  static constexpr unsigned line_count = IsByRows ? warp_lanes : Width;
  static constexpr unsigned line_length = IsByRows ? Width : warp_lanes;
  static constexpr unsigned piece = sizeof(uint4) / sizeof(T);

  T lines_[line_count][line_length + piece];  // The gap spreads a column over the banks.
};

}  // namespace plcuda_ml
