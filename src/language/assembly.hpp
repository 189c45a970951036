// Puts a body's blocks together into a CUDA source file.
#pragma once

#include "compiler/program.hpp"
#include "language/frame.hpp"

namespace plcuda::language {

compiler::Program assemble(const Body& body, const Frame& frame);

}  // namespace plcuda::language
