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
    const uint32_t first_line = IsByRows ? row : feature;
    const uint32_t first_place = IsByRows ? feature : row;
    const uint32_t lines_left = (IsByRows ? features.rows : features.width) - first_line;
    const uint32_t places_left = (IsByRows ? features.width : features.rows) - first_place;
    const unsigned place = own_lane() % line_lanes * piece;
    const auto start_of = [&](uint32_t line) {
      return first_place + (IsByRows ? features.first + size_t{first_line + line} * features.stride
                                     : features.start_of(first_line + line));
    };
    if (lines_left >= line_count && places_left >= line_length) {
#pragma unroll
      for (unsigned first = 0; first < line_count; first += warp_lanes / line_lanes) {
        const unsigned line = first + own_lane() / line_lanes;
        start_copy(&lines_[line][place], start_of(line) + place);
      }
      return;
    }
#pragma unroll 2
    for (unsigned line = own_lane() / line_lanes; line < line_count;
         line += warp_lanes / line_lanes) {
      if (line < lines_left && place < places_left) {
        start_copy(&lines_[line][place], start_of(line) + place,
                   Min(places_left - place, piece) * sizeof(T));
      } else {
        *reinterpret_cast<uint4*>(&lines_[line][place]) = {};
      }
    }
  }

 private:
  static constexpr unsigned line_count = IsByRows ? warp_lanes : Width;
  static constexpr unsigned line_length = IsByRows ? Width : warp_lanes;
  static constexpr unsigned piece = sizeof(uint4) / sizeof(T);

  T lines_[line_count][line_length + piece];  // The gap spreads a column over the banks.
};

}  // namespace plcuda_ml
