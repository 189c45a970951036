// Centroids, and a row's exact distance from one.
#pragma once

#include "plcuda_ml/features.h"

namespace plcuda_ml::kmeans {

// One to a row. They are real throughout, so that labels and inertia are those of the result.
struct Centroids {
  size_t count() const { return values.size() / width; }
  float* operator[](size_t index) { return &values[index * width]; }
  const float* operator[](size_t index) const { return &values[index * width]; }

  std::vector<float> values;
  size_t width;
};

// The point's elements are `stride` apart.
template <class T>
__device__ double squared_distance(const Features<T>& features, size_t row, const float* point,
                                   size_t stride = 1) {
  double sum = 0;
#pragma unroll 8
  for (uint32_t j = 0; j < features.width; ++j) {
    const double difference = static_cast<double>(features(row, j)) - point[j * stride];
    sum += difference * difference;
  }
  return sum;
}

// Rounded to real.
template <class T, class Number>
void copy_row(Features<T> features, size_t row, Number* point) {
  plcuda::for_each(features.width,
                   [=] __device__(size_t j) { point[j] = static_cast<float>(features(row, j)); });
}

// A row and what it is chosen by. The first row wins a tie, and a merit below 0 stands for none.
struct Choice {
  __device__ Choice operator+(const Choice& other) const {
    return merit > other.merit || (merit == other.merit && row < other.row) ? *this : other;
  }

  double merit;
  size_t row;
};

}  // namespace plcuda_ml::kmeans
