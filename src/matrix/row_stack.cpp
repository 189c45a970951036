#include "matrix/row_stack.hpp"

#include <limits>

#include "base/error.hpp"

namespace plcuda::matrix {

void RowStack::check_next_row(size_t width) {
  const size_t row = shape_.height + 1;
  if (row > 1 && width != shape_.width) {
    throw Error(sqlstate::array_subscript_error, "matrix rows must have the same length")
        .detail("Input row {} has length {}, but earlier rows have length {}.", row, width,
                shape_.width);
  }
  const Shape grown{row, width};
  check_fits_in_array(grown, element_size_, row);
  shape_.width = width;
  checked_height_ = width == 0 ? std::numeric_limits<size_t>::max()
                               : max_elements(grown.dimensions(), element_size_) / width;
}

}  // namespace plcuda::matrix
