// Solves a symmetric, positive definite system on the host. cuSOLVER is not on the CPU device.
#pragma once

#include <numeric>
#include <vector>

#include "plcuda_ml/reports.h"

namespace plcuda_ml::logreg {

// Replaces the lower triangle of `matrix` with its factor, and `vector` with the solution. Returns
// the size, or else the first unknown that the earlier ones all but determine.
inline size_t solve(std::vector<double>& matrix, std::vector<double>& vector) {
  constexpr double least_own_share = 1e-11;  // Well above what summing the matrix can lose.
  const size_t size = vector.size();
  const auto row = [&](size_t i) { return &matrix[i * size]; };
  const auto dot = [](const double* a, const double* b, size_t count) {
    return std::transform_reduce(a, a + count, b, 0.0);
  };
  for (size_t i = 0; i < size; ++i) {
    stop_if_cancelled();
    for (size_t j = 0; j < i; ++j) {
      row(i)[j] = (row(i)[j] - dot(row(i), row(j), j)) / row(j)[j];
    }
    const double own = row(i)[i] - dot(row(i), row(i), i);
    if (!(own > least_own_share * row(i)[i])) {
      return i;
    }
    row(i)[i] = sqrt(own);
    vector[i] = (vector[i] - dot(row(i), vector.data(), i)) / row(i)[i];
  }
  for (size_t i = size; i-- != 0;) {
    vector[i] /= row(i)[i];
    for (size_t j = 0; j < i; ++j) {
      vector[j] -= row(i)[j] * vector[i];
    }
  }
  return size;
}

}  // namespace plcuda_ml::logreg
