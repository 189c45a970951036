#include "handler/column_major.hpp"

#include "matrix/pg_array.hpp"
#include "matrix/transpose.hpp"

extern "C" {
#include <utils/lsyscache.h>
}

namespace plcuda::handler {
namespace {

// 0 for other types.
size_t matrix_element_size(const ArrayType* array) {
  const matrix::ElementType* const type =
      matrix::find_element_type(pg::call([array] { return getBaseType(ARR_ELEMTYPE(array)); }));
  return type != nullptr ? type->size : 0;
}

void copy_transposed(const ArrayType* array, std::byte* target, size_t height, size_t width) {
  matrix::transpose(reinterpret_cast<const std::byte*>(ARR_DATA_PTR(array)), target, height, width,
                    matrix_element_size(array), pg::check_for_interrupts);
}

}  // namespace

bool is_reorderable(const ArrayType* array) {
  if (ARR_NDIM(array) != 2 || matrix_element_size(array) == 0) {
    return false;
  }
  if (array_contains_nulls(const_cast<ArrayType*>(array))) {
    throw Error(sqlstate::null_value_not_allowed, "a column-major matrix cannot contain NULLs")
        .hint("Replace them, or remove \"#plcuda_matrix_order column\".");
  }
  return true;
}

void copy_to_column_major(const ArrayType* array, std::byte* target) {
  copy_transposed(array, target, ARR_DIMS(array)[0], ARR_DIMS(array)[1]);
}

void copy_to_row_major(const ArrayType* array, std::byte* target) {
  copy_transposed(array, target, ARR_DIMS(array)[1], ARR_DIMS(array)[0]);
}

}  // namespace plcuda::handler
