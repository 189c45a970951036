// A matrix that grows a row at a time: the state of array_matrix.
#pragma once

#include "matrix/shape.hpp"
#include "matrix/spool.hpp"

namespace plcuda::matrix {

class RowStack {
 public:
  RowStack(size_t element_size, std::pmr::memory_resource& arena)
      : values_(arena), element_size_(element_size) {}

  // Room for one more row, which the caller fills. Throws if the width is not that of the first
  // row, or if an array could not hold the result.
  std::byte* add_row(size_t width) {
    if (width != shape_.width || shape_.height == checked_height_) [[unlikely]] {
      check_next_row(width);
    }
    std::byte* row = values_.append(width * element_size_);
    ++shape_.height;
    return row;
  }

  Shape shape() const { return shape_; }

  void copy_to(std::byte* target, const Checkpoint& checkpoint) const {
    values_.copy_to(target, checkpoint);
  }

 private:
  void check_next_row(size_t width);

  Spool values_;
  size_t element_size_;
  Shape shape_;
  size_t checked_height_ = 0;  // Up to this many rows are known to fit.
};

}  // namespace plcuda::matrix
