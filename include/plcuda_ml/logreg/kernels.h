// One pass over the rows gives the loss, its gradient and its Hessian, all in double precision.
// The Hessian is cut into squares of 16 features by 16. With up to 16, one kernel does it all.
#pragma once

#include "plcuda_ml/features.h"
#include "plcuda_ml/tensor.h"

namespace plcuda_ml::logreg {

inline constexpr unsigned square_side = 16;

// Sums over rows, with r = y - p and w = p (1 - p). The scalars and vectors are filled only for a
// square on the diagonal, and of its products only those on or above its own.
struct Square {
  double products[square_side][square_side];  // w x x
  double weighted[square_side];               // w x
  double gradient[square_side];               // r x
  double weight;
  double residual;
  double loss;
  double mistakes;  // Rows that are not on their own side of the boundary.
};

template <class T>
struct Pass {
  // x - centre
  __device__ double moved(size_t row, uint32_t feature) const {
    return features(row, feature) - centre[feature];
  }

  __device__ double log_odds_of(size_t row) const {
    double sum = intercept;
    for (uint32_t j = 0; j < features.width; ++j) {
      sum += coefficients[j] * moved(row, j);
    }
    return sum;
  }

  Features<T> features;
  const uint32_t* labels;  // A bit for each row.
  const double* centre;    // This and the next are filled up to whole squares with zeros.
  const double* coefficients;
  double intercept;
  double* log_odds;      // For each row. Null where the one kernel finds them itself.
  const uint2* corners;  // The first row and column of each square.
  Square* squares;       // For each record. Those on the diagonal come first.
  uint32_t square_count;
};

// The scalars of a Square.
class Tally {
 public:
  // Returns r.
  __device__ double add(double log_odds, bool label) {
    const double margin = label ? log_odds : -log_odds;
    const double small = exp(-fabs(margin));
    const double miss = (margin > 0 ? small : 1) / (1 + small);
    const double residual = label ? miss : -miss;
    weight_ += weight_of(residual);
    residual_ += residual;
    mistakes_ += margin > 0 ? 0 : 1;
    // The loss is max(-margin, 0) + log(1 + small). A product saves a logarithm for each row.
    loss_ += margin > 0 ? 0 : -margin;
    product_ *= 1 + small;
    if (product_ > 0x1p1000) {
      loss_ += log(product_);
      product_ = 1;
    }
    return residual;
  }

  static __device__ double weight_of(double residual) {
    return fabs(residual) - residual * residual;
  }

  template <unsigned Lanes>
  __device__ void write(Square& square, bool is_writer) const {
    const double sums[] = {sum_of_lanes<Lanes>(weight_), sum_of_lanes<Lanes>(residual_),
                           sum_of_lanes<Lanes>(loss_ + log(product_)),
                           sum_of_lanes<Lanes>(static_cast<double>(mistakes_))};
    if (is_writer) {
      square.weight = sums[0];
      square.residual = sums[1];
      square.loss = sums[2];
      square.mistakes = sums[3];
    }
  }

 private:
  double weight_ = 0;
  double residual_ = 0;
  double loss_ = 0;
  double product_ = 1;
  unsigned mistakes_ = 0;
};

template <class T>
void find_log_odds(Pass<T> pass) {
  plcuda::for_each(pass.features.rows,
                   [=] __device__(size_t row) { pass.log_odds[row] = pass.log_odds_of(row); });
}

// The portable way: a thread for each square and run of rows.
template <class T>
void add_up_by_threads(Pass<T> pass, size_t records) {
  plcuda::for_each(records * pass.square_count, [=] __device__(size_t index) {
    const size_t record = index / pass.square_count;
    const uint2 corner = pass.corners[index % pass.square_count];
    const size_t rows = pass.features.rows;
    const unsigned height = Min(pass.features.width - corner.x, square_side);
    const unsigned width = Min(pass.features.width - corner.y, square_side);
    Square square{};
    Tally tally;
    double right[square_side] = {};
    for (size_t row = rows * record / records; row < rows * (record + 1) / records; ++row) {
      if (!pass.features.is_usable(row)) {
        continue;
      }
      const double residual =
          tally.add(pass.log_odds[row], (pass.labels[row / 32] >> row % 32 & 1) != 0);
      for (unsigned j = 0; j < width; ++j) {
        right[j] = pass.moved(row, corner.y + j);
      }
      for (unsigned i = 0; i < height; ++i) {
        const double x = pass.moved(row, corner.x + i);
        const double weighted = Tally::weight_of(residual) * x;
        square.gradient[i] += residual * x;
        square.weighted[i] += weighted;
        for (unsigned j = 0; j < square_side; ++j) {
          square.products[i][j] += weighted * right[j];
        }
      }
    }
    tally.write<1>(square, true);
    pass.squares[index] = square;
  });
}

// On tensor cores a warp takes 32 rows at a time. Member t of quad g has the rows from 8t, and of
// each side of the square the features g and g + 8.
inline constexpr unsigned lane_rows = warp_lanes / quad_lanes;

template <class T>
class Side {
 public:
  __device__ Side(const Pass<T>& pass, uint32_t corner)
      : features_(pass.features),
        feature_(corner + own_quad()),
        centre_{pass.centre[feature_], pass.centre[feature_ + 8]} {}

  // Starts the loads, which `take` waits for.
  __device__ void fetch(size_t first_row) {
    features_.load(fetched_[0], first_row, feature_);
    features_.load(fetched_[1], first_row, feature_ + 8);
  }

  // A row that is skipped may hold anything, even NaN.
  __device__ void take(uint32_t usable, double (&x)[2][lane_rows]) const {
#pragma unroll
    for (unsigned i = 0; i < 2 * lane_rows; ++i) {
      const T value =
          (usable >> i % lane_rows & 1) != 0 ? fetched_[i / lane_rows][i % lane_rows] : 0;
      x[i / lane_rows][i % lane_rows] = value - centre_[i / lane_rows];
    }
  }

 private:
  const Features<T>& features_;
  uint32_t feature_;
  double centre_[2];
  T fetched_[2][lane_rows];
};

// Adds each row's terms across the quads, and leaves quad g with the sum for row g. Each exchange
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

inline constexpr unsigned summing_threads = 128;

// A warp for each square and record. Neighbours take the same rows.
template <class T, bool IsDiagonal>
__global__ void __launch_bounds__(summing_threads)
    add_up_by_warps(const __grid_constant__ Pass<T> pass, uint32_t first_square, uint32_t squares,
                    uint32_t records) {
  const uint32_t warp = thread_number() / warp_lanes;
  const uint32_t record = warp / squares;
  if (record >= records) {
    return;
  }
  const uint2 corner = pass.corners[first_square + warp % squares];
  const double coefficients[] = {pass.coefficients[own_quad()], pass.coefficients[own_quad() + 8]};
  Side<T> left(pass, corner.x);
  Side<T> right(pass, corner.y);
  uint32_t labels = 0;
  const auto fetch = [&](size_t first_row) {
    labels = first_row < pass.features.rows ? pass.labels[first_row / 32] : 0;
    left.fetch(first_row);
    if constexpr (!IsDiagonal) {
      right.fetch(first_row);
    }
  };

  Tally tally;
  double products[2][2][2] = {};
  double gradient[2] = {};
  double weighted[2] = {};
  const size_t stride = size_t{records} * warp_lanes;
  const unsigned offset = place_in_quad() * lane_rows;
  fetch(size_t{record} * warp_lanes + offset);
  for (size_t first = size_t{record} * warp_lanes; first < pass.features.rows; first += stride) {
    const uint32_t usable = pass.features.usable_from(first) >> offset;
    const size_t own_row = first + offset + own_quad();
    const bool is_usable = (usable >> own_quad() & 1) != 0;
    const bool label = (labels >> (offset + own_quad()) & 1) != 0;
    double x[2][lane_rows];
    double y[2][lane_rows];
    left.take(usable, x);
    (IsDiagonal ? left : right).take(usable, y);
    fetch(first + stride + offset);

    double log_odds = 0;
    if (IsDiagonal && pass.log_odds == nullptr) {
      double terms[lane_rows];
#pragma unroll
      for (unsigned i = 0; i < lane_rows; ++i) {
        terms[i] = coefficients[0] * x[0][i] + coefficients[1] * x[1][i];
      }
      log_odds = pass.intercept + sum_for_own_row(terms);
    } else if (is_usable) {
      log_odds = pass.log_odds[own_row];
    }
    const double own_residual = is_usable ? tally.add(log_odds, label) : 0;

#pragma unroll
    for (unsigned i = 0; i < lane_rows; ++i) {
      const double residual =
          __shfl_sync(all_lanes, own_residual, i * quad_lanes + place_in_quad());
#pragma unroll
      for (unsigned a = 0; a < 2; ++a) {
        const double factor = Tally::weight_of(residual) * x[a][i];
        gradient[a] += residual * x[a][i];
        weighted[a] += factor;
#pragma unroll
        for (unsigned b = IsDiagonal ? a : 0; b < 2; ++b) {
          multiply(products[a][b], factor, y[b][i]);
        }
      }
    }
  }

  Square& square = pass.squares[size_t{record} * pass.square_count + first_square + warp % squares];
#pragma unroll
  for (unsigned i = 0; i < 8; ++i) {
    square.products[i / 4 * 8 + own_quad()][i / 2 % 2 * 8 + 2 * place_in_quad() + i % 2] =
        products[i / 4][i / 2 % 2][i % 2];
  }
  if constexpr (IsDiagonal) {
#pragma unroll
    for (unsigned a = 0; a < 2; ++a) {
      const double sums[] = {sum_of_lanes<quad_lanes>(gradient[a]),
                             sum_of_lanes<quad_lanes>(weighted[a])};
      if (place_in_quad() == 0) {
        square.gradient[a * 8 + own_quad()] = sums[0];
        square.weighted[a * 8 + own_quad()] = sums[1];
      }
    }
    tally.write<warp_lanes>(square, own_lane() == 0);
  }
}

}  // namespace plcuda_ml::logreg
