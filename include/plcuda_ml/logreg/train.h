// logreg_train: Newton's method, with its step halved where that would raise the objective.
#pragma once

#include "plcuda_ml/logreg/cholesky.h"
#include "plcuda_ml/logreg/labels.h"
#include "plcuda_ml/logreg/likelihood.h"

namespace plcuda_ml::logreg {

inline constexpr size_t most_features = 2048;

struct Options {
  plcuda::text label;
  int max_iterations;
  double tolerance;
  double l2;
};

struct Model {
  plcuda::array<double> coefficients;
  int iterations;
  bool converged;
};

// That a step has made to any row's log odds, as a share of them where they are above 1.
template <class T>
double greatest_change(Features<T> features, const double* centre, const double* parameters,
                       const double* step) {
  return plcuda::reduce(
      features.rows, 0.0,
      [=] __device__(size_t row) {
        double log_odds = parameters[0];
        double change = step[0];
        for (uint32_t j = 0; j < features.width; ++j) {
          const double x = features(row, j) - centre[j];
          log_odds += parameters[j + 1] * x;
          change += step[j + 1] * x;
        }
        return features.is_usable(row) ? fabs(change) / fmax(fabs(log_odds), 1.0) : 0.0;
      },
      [] __device__(double a, double b) { return fmax(a, b); });
}

template <class T>
class Newton {
 public:
  Newton(const TrainingSet<T>& rows, const uint32_t* labels, const Options& options)
      : rows_(rows),
        options_(options),
        likelihood_(rows.features(), labels),
        parameters_(rows.width() + 1) {}

  Model run() {
    Evaluation here = likelihood_.evaluate(parameters_);
    if (!std::isfinite(std::reduce(here.hessian.begin(), here.hessian.end(), here.loss))) {
      rows_.require_within(1e140);
    }
    penalise(here);
    for (int done = 0;;) {
      report_progress(done, options_.max_iterations);
      std::vector<double> step = here.descent;
      if (const size_t solved = solve(here.hessian, step); solved != parameters_.size()) {
        return singular_at(solved, done);
      }
      move_by(step, 1);
      ++done;
      if (is_small(step, here.descent)) {
        return model(done, true);
      }
      if (done == options_.max_iterations) {
        plcuda::warning(
            "logistic regression did not converge in %d %s: allow more, or set l2 if some of the "
            "rows are separable",
            done, done == 1 ? "iteration" : "iterations");
        return model(done, false);
      }
      here = back_off(step, here.loss);
      if (here.mistakes == 0 && options_.l2 == 0) {
        plcuda::warning("the classes are separable, so there is no best model: set l2 above 0");
        return model(done, false);
      }
    }
  }

 private:
  void penalise(Evaluation& evaluation) const {
    for (size_t i = 1; i < parameters_.size(); ++i) {
      evaluation.loss += options_.l2 / 2 * parameters_[i] * parameters_[i];
      evaluation.descent[i] -= options_.l2 * parameters_[i];
      evaluation.curvature(i, i) += options_.l2;
    }
  }

  void move_by(const std::vector<double>& step, double share) {
    for (size_t i = 0; i < parameters_.size(); ++i) {
      parameters_[i] += share * step[i];
    }
  }

  // By what it did to each row's log odds, so that neither units nor outliers can hide it. The
  // first test is of a weighted mean of their squares, and spares most steps that pass over the
  // rows.
  bool is_small(const std::vector<double>& step, const std::vector<double>& descent) const {
    const double tolerance = options_.tolerance;
    return std::transform_reduce(step.begin(), step.end(), descent.begin(), 0.0) <=
               tolerance * tolerance * static_cast<double>(rows_.usable_rows()) &&
           greatest_change(rows_.features(), on_device(likelihood_.centre()).data(),
                           on_device(parameters_).data(), on_device(step).data()) <= tolerance;
  }

  // The whole step has been taken.
  Evaluation back_off(const std::vector<double>& step, double loss_before) {
    constexpr int most_halvings = 60;
    const double noise = 1e-10 * loss_before + 1e-15 * static_cast<double>(rows_.usable_rows());
    for (int halvings = 0;; ++halvings) {
      Evaluation there = likelihood_.evaluate(parameters_);
      penalise(there);
      if (there.loss <= loss_before + noise || halvings == most_halvings) {
        return there;
      }
      stop_if_cancelled();
      move_by(step, -ldexp(0.5, -halvings));
    }
  }

  // At the start all rows weigh the same, so the features are to blame. Later the weights are.
  Model singular_at(size_t parameter, int iterations) const {
    if (iterations == 0) {
      plcuda::error(
          bad_data().hint("Leave it out, or raise l2."),
          "the system is singular: feature %s is constant or follows from those before it",
          rows_.name_of(parameter - 1));
    }
    plcuda::warning("the system became singular, as it does if some rows are separable: raise l2");
    return model(iterations, false);
  }

  Model model(int iterations, bool has_converged) const {
    const plcuda::array<double> coefficients = plcuda::make_array<double>(parameters_);
    for (size_t j = 0; j < rows_.width(); ++j) {
      coefficients[0] -= parameters_[j + 1] * likelihood_.centre()[j];
    }
    return {coefficients, iterations, has_converged};
  }

  const TrainingSet<T>& rows_;
  Options options_;
  Likelihood<T> likelihood_;
  std::vector<double> parameters_;
};

template <class T>
Model train_in(const plcuda::table& store, const plcuda::strings& features,
               const Options& options) {
  const plcuda::number_column column = store.numbers(options.label, plcuda::allow_nulls);
  const TrainingSet<T> rows(store, features, column);
  if (rows.width() > most_features) {
    plcuda::error(too_large(), "there are %zu features, and can be %zu", rows.width(),
                  most_features);
  }
  const plcuda::buffer<uint32_t> labels = read_labels(rows, column, options.label);
  return Newton<T>(rows, labels.data(), options).run();
}

inline Model train(const plcuda::table& store, const plcuda::strings& features,
                   const Options& options) {
  require_range("max_iterations", options.max_iterations, 1, INT32_MAX);
  require_nonnegative("tolerance", options.tolerance);
  require_nonnegative("l2", options.l2);
  if (!store.has_numbers(options.label)) {
    refuse_type(store, options.label, "The label must be boolean, or a number that is 0 or 1.");
  }
  return fit_in_floats(store, features) ? train_in<float>(store, features, options)
                                        : train_in<double>(store, features, options);
}

}  // namespace plcuda_ml::logreg
