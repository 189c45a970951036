// Joining matrices: the arithmetic of rbind and cbind.
#pragma once

#include <span>

#include "matrix/pacer.hpp"
#include "matrix/shape.hpp"

namespace plcuda::matrix {

// What a bind adds: rbind adds rows below, cbind adds columns to the right.
enum class Axis { rows, columns };

enum class Layout {
  row_major,
  column_major,
  uniform,  // A single element stands for all.
};

// One operand. Its values need no alignment.
struct Block {
  Shape shape;
  const std::byte* values = nullptr;
  Layout layout = Layout::row_major;
};

Shape bound_shape(Axis axis, Shape first, Shape second);

// The row or column that a scalar adds to a matrix. Beside an empty one it is a single element.
Block scalar_block(Axis axis, const std::byte* value, Shape neighbour);

// Writes every element of the blocks' bound shape, with zeros where no block reaches.
void bind_blocks(Axis axis, std::span<const Block> blocks, std::byte* target, size_t element_size,
                 const Checkpoint& checkpoint);

}  // namespace plcuda::matrix
