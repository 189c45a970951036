// Turns a planned expression into C++, in the terms of plcuda/query/evaluation.h. No text of the
// query goes into it: columns, constants and functions all become numbers.
#pragma once

#include <string>

#include "pushdown/inputs.hpp"

namespace plcuda::pushdown {

struct Unpushable {
  const Node* part;
};

// It gives a Value of that type, from `row`, `columns` and the index `i`.
struct Code {
  std::string text;
  Scalar type;
};

// Adds to `inputs`, even if it then throws Unpushable. `below` is the target list that an OUTER_VAR
// refers to.
Code translate(const Node* expression, const List* below, Inputs& inputs);

// Where the code expects a row function of the inputs.
std::string row_function_scope(size_t index);

}  // namespace plcuda::pushdown
