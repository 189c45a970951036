// #plcuda_matrix_order column: the values of a matrix change places, and its header does not.
#pragma once

#include <cstddef>

#include "pg/postgres.hpp"

extern "C" {
#include <utils/array.h>
}

namespace plcuda::handler {

// Whether the directive applies: two dimensions, and a matrix element type. Throws if such an array
// holds a NULL, which has no place among the values.
bool is_reorderable(const ArrayType* array);

// These write the values, without the header.
void copy_to_column_major(const ArrayType* array, std::byte* target);
void copy_to_row_major(const ArrayType* array, std::byte* target);

}  // namespace plcuda::handler
