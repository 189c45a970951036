// The SQL types of a function, and how their values travel.
#pragma once

#include <optional>
#include <vector>

#include "language/assembly.hpp"
#include "language/value_checks.hpp"
#include "pg/catalog.hpp"

namespace plcuda::language {

struct ValueType {
  Oid declared;
  Oid base;  // The same, unless that is a domain.
  int16 length;
  char alignment;
  Passing passing;
  bool is_array;

  bool by_value() const { return passing != Passing::fixed_length && passing != Passing::varlena; }
};

struct ResultType {
  ValueType value;
  std::optional<ValueType> element;
  ValueCheck check;  // For the value, or for each element. Null if any bytes will do.

  // What the function produces, before any domain is applied.
  Oid plain_type;
};

struct Signature {
  // Throws if PL/CUDA does not support it.
  explicit Signature(const pg::FunctionTuple& function);

  std::vector<ValueType> arguments;
  ResultType result;
};

}  // namespace plcuda::language
