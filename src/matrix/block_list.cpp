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
  if (continues_last_block(shape, copy)) {
    blocks_.back().shape = bound_shape(axis_, blocks_.back().shape, shape);
  } else {
    blocks_.push_back({shape, copy});
  }
  shape_ = grown;
}

// Whether the two already lie in memory as their bound matrix would. Merging such blocks keeps
// the list from outgrowing the values when the inputs are tiny.
bool BlockList::continues_last_block(Shape shape, const std::byte* values) const {
  if (blocks_.empty()) {
    return false;
  }
  const Block& last = blocks_.back();
  const bool same_layout = axis_ == Axis::rows ? last.shape.width == shape.width
                                               : last.shape.height == 1 && shape.height == 1;
  return same_layout && last.values + last.shape.elements() * element_size_ == values;
}

}  // namespace plcuda::matrix
