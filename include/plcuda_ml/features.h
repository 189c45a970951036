// The numbers that a model is trained on, as kernels read them.
#pragma once

#include "plcuda_ml/device.h"

namespace plcuda_ml {

// T is float or double. Scalar columns and the elements of an array column look alike: each
// feature has a start, and all have one stride.
template <class T>
struct Features {
  __device__ T operator()(size_t row, uint32_t feature) const {
    return __ldg(starts[feature] + row * stride);
  }

  // A bit for each row from `first` to the next multiple of 32.
  __device__ uint32_t usable_from(size_t first) const {
    if (first >= rows) {
      return 0;
    }
    return usable != nullptr ? usable[first / 32] >> first % 32
                             : ~0U >> (32 - Min(rows - first, size_t{32}));
  }

  __device__ bool is_usable(size_t row) const { return (usable_from(row) & 1) != 0; }

  // One feature of neighbouring rows, from a multiple of Size. What is out of range gives zeros.
  template <unsigned Size>
  __device__ void load(T (&run)[Size], size_t first, uint32_t feature) const {
    const size_t count = feature < width && first < rows ? rows - first : 0;
    const T* const start = starts[count != 0 ? feature : 0] + first * stride;
    if (stride == 1 && count >= Size) {
#pragma unroll
      for (unsigned i = 0; i < Size; i += sizeof(uint4) / sizeof(T)) {
        const uint4 words = __ldg(reinterpret_cast<const uint4*>(start + i));
        memcpy(run + i, &words, sizeof words);
      }
    } else {
      const unsigned present = Min(count, size_t{Size});
#pragma unroll
      for (unsigned i = 0; i < Size; ++i) {
        run[i] = i < present ? __ldg(start + i * stride) : 0;
      }
    }
  }

  const T* const* starts;
  const uint32_t* usable;  // Null if no row has a NULL.
  size_t rows;
  uint32_t stride;
  uint32_t width;
};

}  // namespace plcuda_ml
