#include "language/signature.hpp"

#include "gstore/reggstore.hpp"
#include "language/cpp_types.hpp"
#include "plcuda/abi.h"

extern "C" {
#include <catalog/pg_type.h>
#include <funcapi.h>
#include <utils/lsyscache.h>
#include <utils/typcache.h>
}

namespace plcuda::language {
namespace {

static_assert(FUNC_MAX_ARGS <= abi::max_arguments);

Error unsupported(std::string_view what) {
  return {sqlstate::feature_not_supported, "PL/CUDA functions cannot {}", what};
}

ResultType describe_result(Oid declared, int32 type_modifier) {
  const std::string refusal = "return type " + pg::type_name(declared);
  const std::optional<ValueType> value = ValueType::describe(declared);
  if (!value || (value->is_array && !value->element())) {
    throw unsupported(refusal);
  }
  ResultType result{.value = *value,
                    .element = value->element(),
                    .check = nullptr,
                    .plain_type = value->base,
                    .type_modifier = type_modifier};
  if (result.element) {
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

uint64 version_of(Oid composite) {
  return pg::call([composite] { return assign_record_type_identifier(composite, -1); });
}

bool belongs_to_superuser(Oid type) {
  return pg::call(
      [type] { return superuser_arg(pg::cached_oid(TYPEOID, type, Anum_pg_type_typowner)); });
}

}  // namespace

Signature::Signature(const pg::FunctionTuple& function) {
  if (function->prokind != PROKIND_FUNCTION) {
    throw unsupported("be procedures or window functions");
  }
  interface.returns_set = function->proretset;
  interface.is_strict = function->proisstrict;

  Oid* types = nullptr;
  char** names = nullptr;
  char* modes = nullptr;
  const int count =
      pg::call([&] { return get_func_arg_info(function.get(), &types, &names, &modes); });
  for (int i = 0; i < count; ++i) {
    const char mode = modes != nullptr ? modes[i] : PROARGMODE_IN;
    const char* const name = names != nullptr ? names[i] : "";
    if (mode != PROARGMODE_IN && mode != PROARGMODE_VARIADIC) {
      add_output(name, types[i], -1,
                 mode == PROARGMODE_INOUT ? static_cast<int>(arguments.size()) : -1);
      interface.has_output_variables |= *name != '\0' || outputs.size() > 1;
    }
    if (mode != PROARGMODE_OUT && mode != PROARGMODE_TABLE) {
      add_argument(name, types[i]);
    }
  }
  interface.returns_record = outputs.size() > 1;

  const Oid result = function->prorettype;
  if (!outputs.empty() || (result == VOIDOID && !interface.returns_set)) {
    return;
  }
  if (pg::call([result] { return get_typtype(result); }) == TYPTYPE_COMPOSITE) {
    add_columns_of(result);
  } else {
    add_output("", result, -1, -1);
  }
}

void Signature::add_argument(std::string name, Oid declared) {
  std::optional<ValueType> type = ValueType::describe(declared);
  if (!type) {
    throw unsupported("accept type " + pg::type_name(declared));
  }
  if (gstore::is_reggstore(type->base)) {
    type->passing = Passing::store;
  } else if (pg::has_input_function(type->base, "plcuda_row_filter_in")) {
    type->passing = Passing::filter;
  }
  arguments.push_back(*type);
  interface.arguments.push_back({std::move(name), type->in_cpp()});
}

void Signature::add_output(std::string name, Oid declared, int32 type_modifier, int input) {
  using abi::Form;
  if (outputs.size() == MaxHeapAttributeNumber) {
    throw Error(sqlstate::program_limit_exceeded,
                "a PL/CUDA function can return at most {} columns", MaxHeapAttributeNumber)
        .hint("Return an array instead.");
  }
  outputs.push_back(describe_result(declared, type_modifier));
  CppType type = outputs.back().value.in_cpp();
  type.form = type.form == Form::bit_strings ? Form::opaque : type.form;
  if (interface.returns_set &&
      is_one_of_forms(type.form, {Form::opaque, Form::bits, Form::strings})) {
    throw unsupported("return sets with a column of type " + pg::type_name(declared))
        .hint("Return text, and cast it in SQL.");
  }
  if (input >= 0 && gstore::is_reggstore(outputs.back().value.base)) {
    throw unsupported("have a store as an INOUT parameter");
  }
  interface.outputs.push_back({std::move(name), type, input});
}

void Signature::add_columns_of(Oid composite) {
  composite_ = composite;
  composite_version_ = version_of(composite);
  composite_is_trusted_ = belongs_to_superuser(composite);
  TupleDesc columns = pg::call([composite] { return lookup_rowtype_tupdesc_copy(composite, -1); });
  for (int i = 0; i < columns->natts; ++i) {
    const FormData_pg_attribute& column = *TupleDescAttr(columns, i);
    if (column.attisdropped) {
      continue;
    }
    const char* const name = NameStr(column.attname);
    add_output(composite_is_trusted_ ? name : "", column.atttypid, column.atttypmod, -1);
    if (!composite_is_trusted_) {
      interface.withheld_names.emplace_back(name);
    }
  }
  if (outputs.empty()) {
    throw unsupported("return a type that has no columns");
  }
  interface.has_output_variables = true;
  interface.returns_record = true;
}

bool Signature::is_current() const {
  return !OidIsValid(composite_) || (version_of(composite_) == composite_version_ &&
                                     belongs_to_superuser(composite_) == composite_is_trusted_);
}

}  // namespace plcuda::language
