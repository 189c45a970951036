// The negative log-likelihood of a model, with its derivatives.
#pragma once

#include <algorithm>

#include "plcuda_ml/logreg/warp_sums.h"
#include "plcuda_ml/partial_sums.h"

namespace plcuda_ml::logreg {

// The intercept has index 0.
struct Evaluation {
  double& curvature(size_t i, size_t j) { return hessian[i * descent.size() + j]; }

  double loss;
  std::vector<double> descent;  // Minus the gradient.
  std::vector<double> hessian;  // Only its lower triangle.
  double mistakes;
};

// For each feature, the median of a few rows from all over the table. Taking it off keeps the
// Hessian well conditioned, and makes a constant feature exactly 0.
template <class T>
std::vector<double> typical_values(Features<T> features) {
  const size_t samples = Min(features.rows, 31U);
  const plcuda::buffer<double> sampled(samples * features.width);
  const plcuda::view<double> target = sampled.device();
  plcuda::for_each(target.size(), [=] __device__(size_t index) {
    const size_t end = features.rows * (index % samples + 1) / samples;
    size_t row = features.rows * (index % samples) / samples;
    while (row < end && !features.is_usable(row)) {
      row += features.usable_word(row / 32) != 0 ? 1 : 32 - row % 32;
    }
    target[index] = row < end ? features(row, index / samples) : NAN;
  });
  std::vector<double> values = on_host(sampled);
  std::vector<double> medians;
  for (double* first = values.data(); medians.size() < features.width; first += samples) {
    double* const end = std::remove_if(first, first + samples, [](double x) { return x != x; });
    std::sort(first, end);
    medians.push_back(first[(end - first) / 2]);
  }
  return medians;
}

// The parameters are those of the features less `centre()`.
template <class T>
class Likelihood {
 public:
  Likelihood(const Features<T>& features, const uint32_t* labels)
      : is_by_rows_(features.is_by_rows()),
        centre_(typical_values(features)),
        corners_(corners_for(features.width)),
        sides_(parts_for(features.width, square_side)),
        uses_warps_(uses_tensor_cores()),
        sums_(Min(workers() / corners_.size(), parts_for(features.rows, least_rows_in_record)),
              corners_.size() * sizeof(Square) / sizeof(double)),
        vectors_(2 * sides_ * square_side),
        log_odds_(uses_warps_ && sides_ == 1 ? 0 : features.rows),
        device_corners_(on_device(corners_)),
        pass_{features,
              labels,
              vectors_.data(),
              vectors_.data() + sides_ * square_side,
              0,
              log_odds_.data(),
              device_corners_.data(),
              reinterpret_cast<Square*>(sums_.data()),
              static_cast<uint32_t>(corners_.size())} {}

  const std::vector<double>& centre() const { return centre_; }

  Evaluation evaluate(const std::vector<double>& parameters) {
    std::vector<double> vectors(vectors_.size());
    std::copy(centre_.begin(), centre_.end(), vectors.data());
    std::copy(parameters.begin() + 1, parameters.end(), vectors.data() + sides_ * square_side);
    upload(vectors_, vectors);
    pass_.intercept = parameters[0];
    if (!log_odds_.empty()) {
      find_log_odds(pass_);
    }
    if (uses_warps_) {
      launch<true>(0, sides_);
      launch<false>(sides_, corners_.size() - sides_);
    } else {
      add_up_by_threads(pass_, sums_.records());
    }
    return assemble(sums_.total());
  }

 private:
  static constexpr size_t least_rows_in_record = 256;

  static std::vector<uint2> corners_for(uint32_t width) {
    std::vector<uint2> corners;
    for (uint32_t gap = 0; gap < width; gap += square_side) {
      for (uint32_t row = 0; row + gap < width; row += square_side) {
        corners.push_back(make_uint2(row, row + gap));
      }
    }
    return corners;
  }

  template <bool IsDiagonal>
  auto kernel() const {
    return is_by_rows_ ? add_up_by_warps<T, true, IsDiagonal>
                       : add_up_by_warps<T, false, IsDiagonal>;
  }

  size_t workers() const {
    return uses_warps_
               ? resident_blocks(kernel<true>(), summing_threads) * (summing_threads / warp_lanes)
               : portable_threads();
  }

  template <bool IsDiagonal>
  void launch(size_t first, size_t count) const {
    if (count != 0) {
      const size_t blocks = parts_for(count * sums_.records() * warp_lanes, summing_threads);
      const auto add_up = kernel<IsDiagonal>();
      add_up<<<blocks, summing_threads>>>(pass_, first, count, sums_.records());
    }
  }

  Evaluation assemble(const std::vector<double>& total) const {
    std::vector<Square> squares(corners_.size());
    memcpy(squares.data(), total.data(), total.size() * sizeof(double));
    const size_t width = centre_.size();
    Evaluation result{squares[0].loss, std::vector<double>(width + 1),
                      std::vector<double>((width + 1) * (width + 1)), squares[0].mistakes};
    result.descent[0] = squares[0].residual;
    result.curvature(0, 0) = squares[0].weight;
    for (size_t j = 0; j < width; ++j) {
      result.descent[j + 1] = squares[j / square_side].gradient[j % square_side];
      result.curvature(j + 1, 0) = squares[j / square_side].weighted[j % square_side];
    }
    for (size_t index = 0; index < squares.size(); ++index) {
      const uint2 corner = corners_[index];
      for (size_t i = corner.x; i < Min(size_t{corner.x} + square_side, width); ++i) {
        for (size_t j = Max(i, size_t{corner.y}); j < Min(size_t{corner.y} + square_side, width);
             ++j) {
          result.curvature(j + 1, i + 1) = squares[index].products[i - corner.x][j - corner.y];
        }
      }
    }
    return result;
  }

  bool is_by_rows_;
  std::vector<double> centre_;
  std::vector<uint2> corners_;
  size_t sides_;
  bool uses_warps_;
  PartialSums sums_;
  plcuda::buffer<double> vectors_;
  plcuda::buffer<double> log_odds_;
  plcuda::buffer<uint2> device_corners_;
  Pass<T> pass_;
};

}  // namespace plcuda_ml::logreg
