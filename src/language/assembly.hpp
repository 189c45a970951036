// Puts a body's blocks together into a CUDA source file.
#pragma once

#include <vector>

#include "compiler/program.hpp"
#include "language/body.hpp"

namespace plcuda::language {

// How a value looks to C++.
enum class Passing {
  boolean,
  int8,
  int16,
  int32,
  int64,
  float32,
  float64,
  fixed_length,
  varlena,
  store
};

compiler::Program assemble(const Body& body, const std::vector<Passing>& arguments, Passing result);

}  // namespace plcuda::language
