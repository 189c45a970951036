// The product of two array matrices.
#pragma once

#include "plcuda/cublas.h"
#include "plcuda_ml/reports.h"

namespace plcuda_ml {

#ifdef PLCUDA_CPU_DEVICE

// A thread has a stretch of one row, which the compiler vectorises.
template <class T>
void multiply_matrices(plcuda::view<T> a, plcuda::view<T> b, plcuda::view<T> product) {
  constexpr size_t stretch = 256;
  const size_t stretches = (b.width() + stretch - 1) / stretch;
  plcuda::for_each(a.height() * stretches, [=] __device__(size_t index) {
    const size_t row = index % a.height();
    const size_t first = index / a.height() * stretch;
    const size_t count = Min(stretch, b.width() - first);
    T* const target = &product(row, first);
    for (size_t i = 0; i < a.width(); ++i) {
      const T factor = a(row, i);
      const T* const source = &b(i, first);
      for (size_t j = 0; j < count; ++j) {
        target[j] += factor * source[j];
      }
    }
  });
}

#else

// cuBLAS goes column by column, so it sees the transposes, and those multiply the other way round.
template <class T>
void multiply_matrices(plcuda::view<T> a, plcuda::view<T> b, plcuda::view<T> product) {
  const T one = 1;
  const T zero = 0;
  const auto run = [&](auto gemm) {
    plcuda::check(gemm(plcuda::cublas(), CUBLAS_OP_N, CUBLAS_OP_N, b.width(), a.height(), a.width(),
                       &one, b.data(), b.width(), a.data(), a.width(), &zero, product.data(),
                       b.width()));
  };
  if constexpr (std::is_same_v<T, float>) {
    run(cublasSgemm);
  } else {
    run(cublasDgemm);
  }
}

#endif

template <class T>
plcuda::array<T> matmul(const plcuda::array<T>& a, const plcuda::array<T>& b, int most_dimensions) {
  constexpr size_t most_elements = (size_t{1} << 27) - 64;  // What any array has room for.
  if (most_dimensions > 2) {
    plcuda::error(bad_argument(), "a matrix cannot have %d dimensions", most_dimensions);
  }
  if (a.width() != b.height()) {
    plcuda::error(plcuda::error_code("2202E").hint("A one-dimensional array is one column."),
                  "cannot multiply a %zu x %zu matrix by a %zu x %zu one", a.height(), a.width(),
                  b.height(), b.width());
  }
  if (a.height() * b.width() > most_elements) {
    plcuda::error(too_large(), "a product of %zu x %zu is too large for an array", a.height(),
                  b.width());
  }
  const plcuda::array<T> product = plcuda::make_matrix<T>(a.height(), b.width());
  if (a.has_nulls() || b.has_nulls()) {
    plcuda::error(plcuda::error_code("22004"), "a matrix must not contain NULL");
  }
  if (!product.empty()) {
    multiply_matrices(a.device(), b.device(), product.device());
  }
  for (const T element : product) {
    if (!std::isfinite(element)) {
      require_finite("a", a);
      require_finite("b", b);
      plcuda::error(plcuda::error_code("22003"), "the product overflows");
    }
  }
  return product;
}

}  // namespace plcuda_ml
