// Greedy k-means++: each centroid is the best of a few rows, drawn with chances in proportion to
// their squared distance from the centroids so far.
#pragma once

#include "plcuda_ml/kmeans/centroids.h"
#include "plcuda_ml/reports.h"

namespace plcuda_ml::kmeans {

inline constexpr unsigned most_trials = 8;

template <class Value>
struct ForEachTrial {
  __device__ ForEachTrial operator+(const ForEachTrial& other) const {
    ForEachTrial sum;
#pragma unroll
    for (unsigned i = 0; i < most_trials; ++i) {
      sum.at[i] = at[i] + other.at[i];
    }
    return sum;
  }

  Value at[most_trials];
};

// If each row waits an exponential time at the rate of its weight, the first to finish is a draw
// by weight. So drawing needs no prefix sums, and is the same on every device.
template <class T>
ForEachTrial<Choice> draw_rows(Features<T> features, const double* weights, uint64_t seed) {
  ForEachTrial<Choice> none;
  for (Choice& choice : none.at) {
    choice = {-1, 0};
  }
  return plcuda::reduce(features.rows, none, [=] __device__(size_t row) {
    ForEachTrial<Choice> choices = none;
    if (features.is_usable(row)) {
      plcuda::rng random(seed, row);
      const double weight = weights != nullptr ? weights[row] : 1;
#pragma unroll
      for (Choice& choice : choices.at) {
        // Only short waits can win, and this keeps their precision.
        const float wait = -log1pf(-(static_cast<float>(random()) + 0.5F) * 0x1.fffffep-33F);
        choice = {weight * (1 / wait), row};
      }
    }
    return choices;
  });
}

// What the inertia would be with each of the points as a further centroid.
template <class T>
ForEachTrial<double> inertias_with(Features<T> features, const double* distances,
                                   const double* points) {
  return plcuda::reduce(features.rows, ForEachTrial<double>{}, [=] __device__(size_t row) {
    ForEachTrial<double> sums{};
    if (features.is_usable(row)) {
#pragma unroll 4
      for (uint32_t j = 0; j < features.width; ++j) {
        const double x = features(row, j);
#pragma unroll
        for (unsigned i = 0; i < most_trials; ++i) {
          const double difference = x - points[size_t{i} * features.width + j];
          sums.at[i] += difference * difference;
        }
      }
#pragma unroll
      for (double& sum : sums.at) {
        sum = Min(sum, distances[row]);
      }
    }
    return sums;
  });
}

template <class T>
void lower_distances(Features<T> features, const float* point, double* distances, bool is_first) {
  plcuda::for_each(features.rows, [=] __device__(size_t row) {
    const double distance = squared_distance(features, row, point);
    distances[row] = is_first ? distance : Min(distance, distances[row]);
  });
}

// Each centroid is one of `all_steps` of progress.
template <class T>
Centroids seed_centroids(const Features<T>& features, size_t count, uint32_t seed,
                         size_t all_steps) {
  const size_t width = features.width;
  const plcuda::buffer<float> chosen(count * width);
  const plcuda::buffer<double> trials(most_trials * width);
  const plcuda::buffer<double> distances(features.rows);
  for (size_t index = 0; index < count; ++index) {
    report_progress(index, all_steps);
    const ForEachTrial<Choice> drawn =
        draw_rows(features, index != 0 ? distances.data() : nullptr, index << 32 | seed);
    unsigned best = 0;
    if (index != 0) {
      for (unsigned i = 0; i < most_trials; ++i) {
        copy_row(features, drawn.at[i].row, trials.data() + i * width);
      }
      const ForEachTrial<double> inertias =
          inertias_with(features, distances.data(), trials.data());
      for (unsigned i = 1; i < most_trials; ++i) {
        best = inertias.at[i] < inertias.at[best] ? i : best;
      }
    }
    float* const centroid = chosen.data() + index * width;
    copy_row(features, drawn.at[best].row, centroid);
    lower_distances(features, centroid, distances.data(), index == 0);
  }
  return {on_host(chosen), width};
}

}  // namespace plcuda_ml::kmeans
