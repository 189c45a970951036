// An SQL type, and how its values travel.
#pragma once

#include <optional>

#include "language/interface.hpp"
#include "pg/postgres.hpp"

namespace plcuda::language {

struct ValueType {
  // Empty for a pseudo-type, whose values have no one form.
  static std::optional<ValueType> describe(Oid declared);

  bool by_value() const { return passing != Passing::fixed_length && passing != Passing::varlena; }

  // Empty unless it is an array of a type that has a form.
  std::optional<ValueType> element() const;

  CppType in_cpp() const;

  Oid declared;
  Oid base;  // The same, unless that is a domain.
  int16 length;
  char alignment;
  Passing passing;
  bool is_array;
};

}  // namespace plcuda::language
