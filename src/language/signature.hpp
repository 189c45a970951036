// The SQL types of a function.
#pragma once

#include <optional>
#include <vector>

#include "language/value_checks.hpp"
#include "language/value_type.hpp"
#include "pg/catalog.hpp"

namespace plcuda::language {

struct ResultType {
  bool needs_coercion() const { return plain_type != value.declared || type_modifier >= 0; }

  ValueType value;
  std::optional<ValueType> element;
  ValueCheck check;  // For the value, or for each element. Null if any bytes will do.

  // What the function produces, before any domain or length limit is applied.
  Oid plain_type;
  int32 type_modifier;
};

struct Signature {
  // That of a DO block.
  Signature() = default;

  // Throws if PL/CUDA does not support it.
  explicit Signature(const pg::FunctionTuple& function);

  bool returns_rows() const { return interface.returns_set || interface.returns_record; }

  // False once the composite type that it returns has been altered or has changed hands.
  bool is_current() const;

  std::vector<ValueType> arguments;
  std::vector<ResultType> outputs;  // None for void.
  Interface interface;

 private:
  void add_argument(std::string name, Oid declared);
  void add_output(std::string name, Oid declared, int32 type_modifier, int input);
  void add_columns_of(Oid composite);

  Oid composite_ = InvalidOid;
  uint64 composite_version_ = 0;
  bool composite_is_trusted_ = false;
};

}  // namespace plcuda::language
