// A plcuda.row_filter argument: which rows of its store meet a condition.
#pragma once

#include "plcuda/typed/abi.h"

namespace plcuda {

// The bits are in device memory. A NULL filter has none, and lets every row through.
class row_mask {
 public:
  row_mask() = default;
  explicit row_mask(int argument) { plcuda_gpu_row_mask(&mask_, argument); }

  __host__ __device__ bool is_null() const { return mask_.is_null; }
  __host__ __device__ size_t size() const { return mask_.rows; }
  __host__ __device__ size_t count() const { return mask_.accepted_rows; }

  __device__ bool operator[](size_t row) const {
    return is_null() || (mask_.words[row / 32] >> row % 32 & 1) != 0;
  }

  // The lowest bit comes first, and those past the last row are 0.
  __host__ __device__ const uint32_t* words() const { return mask_.words; }

  row_mask device() const { return *this; }

 private:
  abi::RowMask mask_;
};

}  // namespace plcuda
