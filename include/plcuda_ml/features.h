// The numbers that a model is trained on, as kernels read them.
#pragma once

#include "plcuda_ml/device.h"

namespace plcuda_ml {

// T is float or double. They lie either by rows, in an array column, or in a column each. Every
// such row or column starts on a 16-byte boundary.
template <class T>
struct Features {
  __host__ __device__ bool is_by_rows() const { return columns == nullptr; }

  __device__ const T* start_of(uint32_t column) const {
    return reinterpret_cast<const T*>(
        __ldg(reinterpret_cast<const unsigned long long*>(columns + column)));
  }

  __device__ T operator()(size_t row, uint32_t feature) const {
    return __ldg(is_by_rows() ? first + row * stride + feature : start_of(feature) + row);
  }

  // A bit for each of 32 rows.
  __device__ uint32_t usable_word(uint32_t index) const {
    return usable != nullptr ? usable[index] : first_bits(rows - 32 * index);
  }

  __device__ bool is_usable(size_t row) const {
    return row < rows && (usable_word(row / 32) >> row % 32 & 1) != 0;
  }

  const T* const* columns;
  const T* first;
  const uint32_t* usable;  // Null if no row has a NULL.
  uint32_t rows;
  uint32_t stride;
  uint32_t width;
};

}  // namespace plcuda_ml
