// Lloyd's algorithm: label the rows, move each centroid to the mean of its own, and again.
#pragma once

#include <algorithm>

#include "plcuda_ml/kmeans/totals.h"
#include "plcuda_ml/training_set.h"

namespace plcuda_ml::kmeans {

template <class T>
void measure_rows(Features<T> features, const int* labels, const float* centroids,
                  double* distances) {
  plcuda::for_each(features.rows, [=] __device__(size_t row) {
    distances[row] =
        features.is_usable(row)
            ? squared_distance(features, row, centroids + size_t{features.width} * labels[row])
            : -1;
  });
}

// It will not be found again.
inline Choice take_farthest(plcuda::view<double> distances) {
  const Choice farthest =
      plcuda::reduce(distances.size(), Choice{-1, 0}, [=] __device__(size_t row) {
        return Choice{distances[row], row};
      });
  plcuda::for_each(1, [=] __device__(size_t) { distances[farthest.row] = -1; });
  return farthest;
}

template <class T>
class Lloyd {
 public:
  Lloyd(const TrainingSet<T>& rows, Centroids start)
      : rows_(rows),
        centroids_(std::move(start)),
        device_centroids_(centroids_.values.size() + centroids_.width),
        labels_(rounded_up(rows.features().rows, warp_lanes)),
        totaller_(rows.features(), centroids_.count()) {
    evaluate();
  }

  const Centroids& centroids() const { return centroids_; }
  double inertia() const { return totals_.inertia; }

  size_t empty_clusters() const {
    return std::count(totals_.counts.begin(), totals_.counts.end(), 0.0);
  }

  // The part of the inertia that came from rounding the last means to real.
  double rounding_inertia() const { return rounding_inertia_; }

  // The mean of the features' variances, from the spread within the clusters and between them.
  // Before a step it is only noise if the centroids are far from the rows.
  double variance() const {
    const auto rows = static_cast<double>(rows_.usable_rows());
    double squares = totals_.inertia;
    for (size_t j = 0; j < centroids_.width; ++j) {
      double mean = 0;
      for (size_t c = 0; c < centroids_.count(); ++c) {
        mean += (totals_.counts[c] * centroids_[c][j] + offset(c, j)) / rows;
      }
      for (size_t c = 0; c < centroids_.count(); ++c) {
        const double shift = centroids_[c][j] - mean;
        squares += shift * (2 * offset(c, j) + totals_.counts[c] * shift);
      }
    }
    return Max(squares, 0.0) / rows / static_cast<double>(centroids_.width);
  }

  // Returns the sum of the squares of the centroids' moves.
  double step() {
    const bool has_empty_clusters = empty_clusters() != 0;
    if (has_empty_clusters) {
      fill_empty_clusters();
    }
    double moves = 0;
    rounding_inertia_ = 0;
    for (size_t c = 0; c < centroids_.count(); ++c) {
      for (size_t j = 0; totals_.counts[c] != 0 && j < centroids_.width; ++j) {
        const double old = centroids_[c][j];
        const double mean = old + offset(c, j) / totals_.counts[c];
        if (fabs(mean) > FLT_MAX) {
          rows_.require_within(FLT_MAX);
        }
        const double rounded = centroids_[c][j] = static_cast<float>(mean);
        moves += (rounded - old) * (rounded - old);
        rounding_inertia_ += totals_.counts[c] * (rounded - mean) * (rounded - mean);
      }
    }
    if (moves != 0 || has_empty_clusters) {
      evaluate();
    }
    return moves;
  }

 private:
  double offset(size_t cluster, size_t j) const {
    return totals_.offsets[cluster * centroids_.width + j];
  }

  void evaluate() {
    upload(device_centroids_, centroids_.values);
    const Scorer scorer(centroids_);
    scorer.label(rows_.features(), labels_.data());
    totals_ = totaller_.add_up(labels_.data(), device_centroids_.data());
    if (!std::isfinite(totals_.inertia)) {
      rows_.require_within(FLT_MAX);
    }
  }

  // Each takes over one of the rows that are farthest from their centroids.
  void fill_empty_clusters() {
    const plcuda::buffer<double> distances(rows_.features().rows);
    const plcuda::buffer<float> point(centroids_.width);
    measure_rows(rows_.features(), labels_.data(), device_centroids_.data(), distances.data());
    for (size_t c = 0; c < centroids_.count(); ++c) {
      while (totals_.counts[c] == 0) {
        stop_if_cancelled();
        const Choice farthest = take_farthest(distances.device());
        if (farthest.merit <= 0) {
          return;
        }
        if (const int old = labels_.get(farthest.row); totals_.counts[old] > 1) {
          copy_row(rows_.features(), farthest.row, point.data());
          const std::vector<float> row = on_host(point);
          add_to(old, row, -1);
          add_to(c, row, 1);
        }
      }
    }
  }

  void add_to(size_t cluster, const std::vector<float>& row, double weight) {
    totals_.counts[cluster] += weight;
    for (size_t j = 0; j < centroids_.width; ++j) {
      totals_.offsets[cluster * centroids_.width + j] +=
          weight * (static_cast<double>(row[j]) - centroids_[cluster][j]);
    }
  }

  const TrainingSet<T>& rows_;
  Centroids centroids_;
  plcuda::buffer<float> device_centroids_;  // With one more, for the rows that are skipped.
  plcuda::buffer<int> labels_;
  Totaller<T> totaller_;
  Totals totals_;
  double rounding_inertia_ = 0;
};

}  // namespace plcuda_ml::kmeans
