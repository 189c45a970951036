// Which of PostgreSQL's functions a kernel has, in plcuda/query/operations.h and times.h.
#pragma once

#include <optional>
#include <string_view>

#include "pg/postgres.hpp"

namespace plcuda::pushdown {

struct Operation {
  enum class Kind {
    comparison,  // A template of the type that both operands are brought to.
    arithmetic,  // A template of the result's type, which they are brought to.
    cast,        // A template of the result's type and the operand's.
    test,        // A template of the operand's type.
    plain,
  };

  Kind kind;
  std::string_view name;
};

std::optional<Operation> find_operation(Oid function);

// "ge" for "lt".
std::string_view negation_of(std::string_view comparison);

}  // namespace plcuda::pushdown
