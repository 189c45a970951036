// The aggregates of plcuda/query/totals.h, and PostgreSQL's results for them.
#pragma once

#include "plcuda/query/abi.h"
#include "pushdown/scalar.hpp"

namespace plcuda::pushdown {

struct Aggregate {
  enum class Kind { count, sum, average, least, greatest };

  // Empty if a kernel cannot compute it, whatever its argument and its filter.
  static std::optional<Aggregate> find(const Aggref& call);

  std::string_view accumulator() const;
  query::Fold fold() const;
  NullableDatum finish(const query::Partial& total) const;

  Kind kind;
  Scalar type;  // Of its argument.
};

}  // namespace plcuda::pushdown
