// The sums of a pass, on tensor cores. A warp takes 32 rows at a time. Member t of quad g has the
// rows t, t + 4 and so on, and of each side of the square the features g and g + 8.
#pragma once

#include "plcuda_ml/logreg/sums.h"
#include "plcuda_ml/tensor.h"
#include "plcuda_ml/tile.h"

namespace plcuda_ml::logreg {

inline constexpr unsigned lane_rows = warp_lanes / quad_lanes;

// Adds each row's terms across the quads, and leaves lane i with the sum for row i. Each exchange
// halves the rows that a lane still has.
__device__ inline double sum_for_own_row(double (&terms)[lane_rows]) {
#pragma unroll
  for (unsigned half = lane_rows / 2; half != 0; half /= 2) {
    const bool keeps_upper = (own_quad() & half) != 0;
#pragma unroll
    for (unsigned i = 0; i < half; ++i) {
      const double kept = keeps_upper ? terms[i + half] : terms[i];
      const double sent = keeps_upper ? terms[i] : terms[i + half];
      terms[i] = kept + __shfl_xor_sync(all_lanes, sent, half * quad_lanes);
    }
  }
  return terms[0];
}

// A lane's part of one side.
struct Side {
  template <class T>
  __device__ Side(const Pass<T>& pass, uint32_t corner)
      : centre{pass.centre[corner + own_quad()], pass.centre[corner + own_quad() + 8]} {}

  template <class SomeTile>
  __device__ void read(SomeTile& tile, uint32_t usable) {
    if (usable != all_lanes) {  // A row that is skipped may hold anything, even NaN.
      for (unsigned j = 0; (usable >> own_lane() & 1) == 0 && j < square_side; ++j) {
        tile(own_lane(), j) = 0;
      }
      __syncwarp();
    }
#pragma unroll
    for (unsigned i = 0; i < 2 * lane_rows; ++i) {
      x[i % 2][i / 2] =
          tile(i / 2 * quad_lanes + place_in_quad(), i % 2 * 8 + own_quad()) - centre[i % 2];
    }
  }

  double centre[2];
  double x[2][lane_rows];
};

// A lane's part of a Square.
template <bool IsDiagonal>
struct SquarePart {
  __device__ void add(const Side& left, const Side& right, double own_residual) {
#pragma unroll
    for (unsigned i = 0; i < lane_rows; ++i) {
      const double residual =
          __shfl_sync(all_lanes, own_residual, i * quad_lanes + place_in_quad());
      const double weight = Tally::weight_of(residual);
      const double factors[] = {weight * left.x[0][i], weight * left.x[1][i]};
#pragma unroll
      for (unsigned a = 0; a < 2; ++a) {
        gradient[a] += residual * left.x[a][i];
        weighted[a] += factors[a];
        multiply(products[a], factors[0], factors[1], right.x[a][i]);
      }
    }
  }

  __device__ void write(Square& square) const {
#pragma unroll
    for (unsigned i = 0; i < 8; ++i) {
      square.products[i / 2 % 2 * 8 + own_quad()][i / 4 * 8 + 2 * place_in_quad() + i % 2] =
          products[i / 4][i % 4];
    }
#pragma unroll
    for (unsigned a = 0; IsDiagonal && a < 2; ++a) {
      const double sums[] = {sum_of_lanes<quad_lanes>(gradient[a]),
                             sum_of_lanes<quad_lanes>(weighted[a])};
      if (place_in_quad() == 0) {
        square.gradient[a * 8 + own_quad()] = sums[0];
        square.weighted[a * 8 + own_quad()] = sums[1];
      }
    }
  }

  double products[2][4] = {};
  double gradient[2] = {};
  double weighted[2] = {};
};

inline constexpr unsigned summing_threads = 2 * warp_lanes;

// A warp for each square and record. Neighbours take the same rows.
template <class T, bool IsByRows, bool IsDiagonal>
__global__ void __launch_bounds__(summing_threads, IsDiagonal ? 8 : 6)
    add_up_by_warps(const __grid_constant__ Pass<T> pass, uint32_t first_square, uint32_t squares,
                    uint32_t records) {
  struct Stage {
    Tile<T, IsByRows, square_side> sides[IsDiagonal ? 1 : 2];
  };
  __shared__ Stage stages[summing_threads / warp_lanes][2];

  const uint32_t warp = thread_number() / warp_lanes;
  const uint32_t record = warp / squares;
  if (record >= records) {
    return;
  }
  const uint32_t square = first_square + warp % squares;
  const uint2 corner = pass.corners[square];
  const uint32_t tiles = parts_for(pass.features.rows, warp_lanes);
  uint32_t coming = record;
  DoubleBuffer buffer(stages[threadIdx.x / warp_lanes], [&](Stage& stage) {
#pragma unroll
    for (unsigned side = 0; coming < tiles && side < lengthof(stage.sides); ++side) {
      stage.sides[side].start_loading(pass.features, coming * warp_lanes,
                                      side == 0 ? corner.x : corner.y);
    }
    coming += records;
  });

  const double coefficients[] = {pass.coefficients[own_quad()], pass.coefficients[own_quad() + 8]};
  Side left(pass, corner.x);
  Side right(pass, corner.y);
  SquarePart<IsDiagonal> part;
  Tally tally;
  uint32_t coming_labels = pass.labels[record];
  for (uint32_t tile = record; tile < tiles; tile += records) {
    const bool label = (coming_labels >> own_lane() & 1) != 0;
    coming_labels = pass.labels[Min(tile + records, tiles - 1)];
    const uint32_t usable = pass.features.usable_word(tile);
    const bool is_usable = (usable >> own_lane() & 1) != 0;
    const bool is_alone = IsDiagonal && pass.log_odds == nullptr;
    double log_odds = is_usable && !is_alone ? pass.log_odds[tile * warp_lanes + own_lane()] : 0;
    Stage& stage = buffer.next();
    left.read(stage.sides[0], usable);
    if constexpr (!IsDiagonal) {
      right.read(stage.sides[1], usable);
    }
    if (is_alone) {
      double terms[lane_rows];
#pragma unroll
      for (unsigned i = 0; i < lane_rows; ++i) {
        terms[i] = coefficients[0] * left.x[0][i] + coefficients[1] * left.x[1][i];
      }
      log_odds = pass.intercept + sum_for_own_row(terms);
    }
    part.add(left, IsDiagonal ? left : right, is_usable ? tally.add(log_odds, label) : 0);
  }

  Square& result = pass.squares[size_t{record} * pass.square_count + square];
  part.write(result);
  if constexpr (IsDiagonal) {
    tally.write<warp_lanes>(result, own_lane() == 0);
  }
}

}  // namespace plcuda_ml::logreg
