// kmeans_train: its arguments, when it stops, and what it warns of.
#pragma once

#include "plcuda_ml/kmeans/lloyd.h"
#include "plcuda_ml/kmeans/seeding.h"

namespace plcuda_ml::kmeans {

struct Options {
  int k;
  int max_iterations;
  double tolerance;
  int seed;
  plcuda::array<float> init;
};

struct Model {
  plcuda::array<float> centroids;
  double inertia;
  int iterations;
};

inline Centroids given_centroids(const plcuda::array<float>& init, size_t k, size_t width) {
  const bool is_one_plain_row = k == 1 && init.width() == 1;
  if (init.size() != k * width || (init.height() != k && !is_one_plain_row)) {
    plcuda::error(bad_argument().hint("It needs a row for each cluster."),
                  "init is %zu x %zu, and must be %zu x %zu", init.height(), init.width(), k,
                  width);
  }
  require_finite("init", init);
  return {{init.begin(), init.end()}, width};
}

template <class T>
void warn_of_flaws(const Lloyd<T>& lloyd, double rows, bool has_converged, int iterations) {
  constexpr double most_rounding_share = 0.01;
  constexpr double least_variance_share = 1e-6;
  if (!has_converged) {
    plcuda::warning("k-means did not converge in %d %s", iterations,
                    iterations == 1 ? "iteration" : "iterations");
  }
  if (const size_t empty = lloyd.empty_clusters(); empty != 0) {
    plcuda::warning("only %zu of the %zu clusters have rows", lloyd.centroids().count() - empty,
                    lloyd.centroids().count());
  }
  // Where each cluster is one point, rounding is all the inertia and yet does no harm.
  if (lloyd.rounding_inertia() > most_rounding_share * lloyd.inertia() &&
      lloyd.rounding_inertia() > least_variance_share * lloyd.variance() * rows) {
    plcuda::warning("real is too coarse for these centroids: subtract each feature's mean first");
  }
}

template <class T>
Model train_on(const TrainingSet<T>& rows, const Options& options) {
  constexpr size_t most_elements = size_t{1} << 26;
  const size_t k = options.k;
  if (k > rows.usable_rows()) {
    plcuda::error(bad_argument(), "k is %zu, but there are only %zu rows", k, rows.usable_rows());
  }
  if (k * rounded_up(rows.width(), warp_lanes) > most_elements) {
    plcuda::error(too_large(), "%zu centroids of %zu features are too many", k, rows.width());
  }
  const size_t seeding_steps = options.init.is_null() ? k : 0;
  const size_t all_steps = seeding_steps + options.max_iterations;
  if (options.init.is_null()) {
    rows.require_within(FLT_MAX);
  }
  Lloyd<T> lloyd(rows, options.init.is_null()
                           ? seed_centroids(rows.features(), k, options.seed, all_steps)
                           : given_centroids(options.init, k, rows.width()));

  bool has_converged = false;
  int iterations = 0;
  for (; iterations < options.max_iterations && !has_converged; ++iterations) {
    report_progress(seeding_steps + iterations, all_steps);
    const double moves = lloyd.step();
    has_converged = moves <= options.tolerance * lloyd.variance();
  }
  warn_of_flaws(lloyd, static_cast<double>(rows.usable_rows()), has_converged || iterations == 0,
                iterations);

  const plcuda::array<float> centroids = plcuda::make_matrix<float>(k, rows.width());
  std::copy(lloyd.centroids().values.begin(), lloyd.centroids().values.end(), centroids.begin());
  return {centroids, lloyd.inertia(), iterations};
}

inline Model train(const plcuda::table& store, const plcuda::strings& features,
                   const Options& options) {
  require_range("k", options.k, 1, INT32_MAX);
  require_range("max_iterations", options.max_iterations, 0, INT32_MAX);
  require_nonnegative("tolerance", options.tolerance);
  return fit_in_floats(store, features) ? train_on(TrainingSet<float>(store, features), options)
                                        : train_on(TrainingSet<double>(store, features), options);
}

}  // namespace plcuda_ml::kmeans
