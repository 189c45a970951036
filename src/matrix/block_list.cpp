#include "matrix/block_list.hpp"

namespace plcuda::matrix {

void BlockList::add(Shape shape, const std::byte* values, size_t input_row,
                    const Checkpoint& checkpoint) {
  if (shape.empty()) {
    return;
  }
  const Shape grown = bound_shape(axis_, shape_, shape);
  check_fits_in_array(grown, element_size_, input_row);

  const size_t bytes = shape.elements() * element_size_;
  std::byte* copy = values_.append(bytes);
  Pacer(checkpoint).copy(copy, values, bytes);
  if (!extend_last_block(shape, copy)) {
    blocks_.push_back({shape, copy});
  }
  shape_ = grown;
}

// Joins the two if they already lie in memory as their bound matrix could. That keeps the list
// short when the inputs are small, and lets cbind transpose vectors instead of scattering each.
bool BlockList::extend_last_block(Shape shape, const std::byte* values) {
  if (blocks_.empty()) {
    return false;
  }
  Block& last = blocks_.back();
  if (last.values + last.shape.elements() * element_size_ != values) {
    return false;
  }
  if (axis_ == Axis::rows) {
    if (last.shape.width != shape.width) {
      return false;
    }
  } else if (last.shape.height != shape.height) {
    return false;
  } else if (shape.height > 1) {
    // A single column is in both orders at once.
    if (shape.width > 1 || (last.shape.width > 1 && last.layout == Layout::row_major)) {
      return false;
    }
    last.layout = Layout::column_major;
  }
  last.shape = bound_shape(axis_, last.shape, shape);
  return true;
}

}  // namespace plcuda::matrix
