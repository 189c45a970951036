// Matrices waiting to be bound: the state of the rbind and cbind aggregates.
#pragma once

#include <vector>

#include "matrix/bind.hpp"
#include "matrix/spool.hpp"

namespace plcuda::matrix {

// The result's shape is known only at the end, so the inputs are kept as they come and laid out
// once. That keeps the time linear. Like a Spool, it lives in an arena and need not be destroyed.
class BlockList {
 public:
  BlockList(Axis axis, size_t element_size, std::pmr::memory_resource& arena)
      : axis_(axis), element_size_(element_size), values_(arena), blocks_(&arena) {}

  // Keeps a copy of the values. Throws, naming the input row, if an array could not hold the
  // result.
  void add(Shape shape, const std::byte* values, size_t input_row, const Checkpoint& checkpoint);

  Shape shape() const { return shape_; }

  void copy_to(std::byte* target, const Checkpoint& checkpoint) const {
    bind_blocks(axis_, blocks_, target, element_size_, checkpoint);
  }

 private:
  bool extend_last_block(Shape shape, const std::byte* values);

  Axis axis_;
  size_t element_size_;
  Shape shape_;
  Spool values_;
  std::pmr::vector<Block> blocks_;
};

}  // namespace plcuda::matrix
