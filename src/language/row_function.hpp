// The source of a function that has a #plcuda_row block.
#pragma once

#include "compiler/program.hpp"
#include "language/body.hpp"
#include "language/interface.hpp"

namespace plcuda::language {

// What plcuda/row.h must come before. It defines `scope`::plcuda_body, which takes a Value for each
// argument, and leaves no macro behind. Throws if a row function cannot have that body or
// interface.
std::string row_function_code(const Body& body, const Interface& interface, std::string_view scope);

// For calls outside a store.
compiler::Program row_function_program(const Body& body, const Interface& interface);

}  // namespace plcuda::language
