// One pass over the rows gives the loss, its gradient and its Hessian, all in double precision.
// The Hessian is cut into squares of 16 features by 16. With up to 16, one kernel does it all.
#pragma once

#include "plcuda_ml/features.h"

namespace plcuda_ml::logreg {

inline constexpr unsigned square_side = 16;

// Sums over rows, with r = y - p and w = p (1 - p). The scalars and vectors are filled only for a
// square on the diagonal.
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

}  // namespace plcuda_ml::logreg
