// Sums without atomics, so that the same rows give the same model in every run on one device.
#pragma once

#include "plcuda_ml/device.h"

namespace plcuda_ml {

// Adds record i of `source` into record i % slices of `target`.
inline void fold_records(const double* source, size_t records, size_t length, double* target,
                         size_t slices) {
  plcuda::for_each(slices * length, [=] __device__(size_t index) {
    double sum = 0;
#pragma unroll 8
    for (size_t i = index; i < records * length; i += slices * length) {
      sum += source[i];
    }
    target[index] = sum;
  });
}

// Enough for plcuda::for_each, with its blocks of 256, to give each core a few.
inline size_t portable_threads() { return 512 * multiprocessors(); }

// Records of equal length. Each of a kernel's workers fills one.
class PartialSums {
 public:
  // There are fewer than `wanted` if they would take too much memory.
  PartialSums(size_t wanted, size_t length)
      : records_(Max(Min(wanted, scratch_bytes / sizeof(double) / length), size_t{1})),
        slices_(static_cast<size_t>(sqrt(static_cast<double>(records_)))),
        parts_(records_ * length),
        sliced_(slices_ * length),
        total_(length) {}

  size_t records() const { return records_; }
  double* data() const { return parts_.data(); }

  std::vector<double> total() const {
    fold_records(parts_.data(), records_, total_.size(), sliced_.data(), slices_);
    fold_records(sliced_.data(), slices_, total_.size(), total_.data(), 1);
    return on_host(total_);
  }

 private:
  size_t records_;
  size_t slices_;
  plcuda::buffer<double> parts_;
  plcuda::buffer<double> sliced_;
  plcuda::buffer<double> total_;
};

}  // namespace plcuda_ml
