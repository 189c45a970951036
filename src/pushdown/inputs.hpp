// What the code of a kernel refers to by number.
#pragma once

#include <memory>
#include <vector>

#include "language/procedure.hpp"
#include "pushdown/scalar.hpp"

namespace plcuda::pushdown {

// A part of an expression that is the same for every row, and that PostgreSQL computes.
struct Parameter {
  enum class Use { value, list, zoned };  // The last is turned into a timestamptz.

  // The others could fail or be slow, so they wait until a row needs them.
  bool is_at_hand() const {
    return IsA(expression, Const) ||
           (IsA(expression, Param) && pg::as<Param>(expression).paramkind == PARAM_EXTERN);
  }

  const Node* expression;
  Scalar type;  // Of the expression, or of its elements.
  Use use;
};

struct Inputs {
  struct Column {
    bool operator==(const Column&) const = default;

    size_t place;  // In the store.
    Scalar type;
  };

  std::vector<Column> columns;
  std::vector<Parameter> parameters;
  std::vector<std::shared_ptr<const language::Procedure>> row_functions;
  size_t operations = 0;
  bool has_maths = false;
};

// Whether it can be a parameter.
bool is_same_for_every_row(const Node* expression);

}  // namespace plcuda::pushdown
