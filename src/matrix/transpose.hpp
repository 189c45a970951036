// Transposition, for SQL's transpose and for functions that want column-major values.
#pragma once

#include <cstddef>
#include <functional>

#include "matrix/pacer.hpp"
#include "matrix/shape.hpp"

namespace plcuda::matrix {

// Writes the width x height transpose of a row-major height x width matrix. The two must not
// overlap. Elements have 1, 2, 4 or 8 bytes. `checkpoint` is called every few milliseconds of work,
// and may throw.
void transpose(const std::byte* source, std::byte* target, size_t height, size_t width,
               size_t element_size, const std::function<void()>& checkpoint);

// The same from a part of one matrix, of the given shape, into a part of another. The widths are
// those of the whole matrices.
void transpose_part(const std::byte* source, size_t source_width, std::byte* target,
                    size_t target_width, Shape shape, size_t element_size, Pacer& pacer);

}  // namespace plcuda::matrix
