#include "matrix/shape.hpp"

#include "base/error.hpp"

namespace plcuda::matrix {

void check_fits_in_array(Shape shape, size_t element_size, std::optional<size_t> input_row) {
  const size_t limit = max_elements(shape.dimensions(), element_size);
  if (shape.empty() || shape.height <= limit / shape.width) {
    return;
  }
  throw Error(sqlstate::program_limit_exceeded, "matrix is too large for an array")
      .detail("{} would be {} x {}, but an array of this type holds at most {} elements.",
              input_row ? fmt::format("With input row {} the result", *input_row) : "The result",
              shape.height, shape.width, limit)
      .hint("Keep data of this size in a gstore_fdw foreign table.");
}

}  // namespace plcuda::matrix
