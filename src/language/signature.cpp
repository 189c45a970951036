#include "language/signature.hpp"

#include "gstore/reggstore.hpp"
#include "plcuda/abi.h"

extern "C" {
#include <catalog/pg_type.h>
#include <utils/lsyscache.h>
}

namespace plcuda::language {
namespace {

static_assert(FUNC_MAX_ARGS <= abi::max_arguments);

Error unsupported(std::string_view what) {
  return {sqlstate::feature_not_supported, "PL/CUDA functions cannot {}", what};
}

Passing passing_of(Oid base, int16 length, bool by_value) {
  if (!by_value) {
    return length == -1 ? Passing::varlena : Passing::fixed_length;
  }
  switch (length) {
    case 1:
      return base == BOOLOID ? Passing::boolean : Passing::int8;
    case 2:
      return Passing::int16;
    case 4:
      return base == FLOAT4OID ? Passing::float32 : Passing::int32;
    default:
      return base == FLOAT8OID ? Passing::float64 : Passing::int64;
  }
}

// Empty for a pseudo-type, whose values have no one form.
std::optional<ValueType> describe(Oid declared) {
  return pg::call([declared]() -> std::optional<ValueType> {
    ValueType type{};
    type.declared = declared;
    type.base = getBaseType(declared);
    bool by_value = false;
    get_typlenbyvalalign(type.base, &type.length, &by_value, &type.alignment);
    if (get_typtype(type.base) == TYPTYPE_PSEUDO || type.length < -1) {
      return std::nullopt;
    }
    type.passing = passing_of(type.base, type.length, by_value);
    // int2vector and oidvector have an element type too, and rules of their own.
    const Oid element = get_element_type(type.base);
    type.is_array = OidIsValid(element) && get_array_type(element) == type.base;
    return type;
  });
}

ResultType describe_result(Oid declared) {
  const std::string refusal = "return type " + pg::type_name(declared);
  const std::optional<ValueType> value = describe(declared);
  if (!value) {
    throw unsupported(refusal);
  }
  ResultType result{.value = *value, .element = {}, .check = nullptr, .plain_type = value->base};
  if (value->is_array) {
    result.element = describe(pg::call([&] { return get_element_type(value->base); }));
    if (!result.element) {
      throw unsupported(refusal);
    }
    result.plain_type = pg::call([&] { return get_array_type(result.element->base); });
  }
  const ValueType& scalar = result.element ? *result.element : *value;
  result.check = find_value_check(scalar.base);
  if (result.check == nullptr && scalar.passing == Passing::varlena && scalar.base != BYTEAOID) {
    throw unsupported(refusal)
        .detail("A malformed value of this type could crash the server, and cannot be detected.")
        .hint("Return text, and cast it in SQL.");
  }
  return result;
}

}  // namespace

Signature::Signature(const pg::FunctionTuple& function) {
  if (function->prokind != PROKIND_FUNCTION) {
    throw unsupported("be procedures or window functions");
  }
  if (function->proretset) {
    throw unsupported("return sets")
        .hint("Return an array, and expand it with matrix_unnest or unnest.");
  }
  if (function.has_output_parameters()) {
    throw unsupported("have OUT parameters");
  }
  result = describe_result(function->prorettype);
  for (int i = 0; i < function->pronargs; ++i) {
    const Oid declared = function->proargtypes.values[i];
    const std::optional<ValueType> type = describe(declared);
    if (!type) {
      throw unsupported("accept type " + pg::type_name(declared));
    }
    arguments.push_back(*type);
    if (gstore::is_reggstore(type->base)) {
      arguments.back().passing = Passing::store;
    }
  }
}

}  // namespace plcuda::language
