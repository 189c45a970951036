#include "language/value_type.hpp"

#include "language/pgvector.hpp"
#include "matrix/pg_array.hpp"

extern "C" {
#include <access/tupmacs.h>
#include <catalog/pg_type.h>
#include <utils/lsyscache.h>
}

namespace plcuda::language {
namespace {

using abi::Form;
using Kind = abi::Element::Kind;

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

// Its size is its stride, in an array and in an image alike.
abi::Element element_of(const ValueType& type) {
  const uint32_t size = att_align_nominal(type.length, type.alignment);
  switch (type.passing) {
    case Passing::boolean:
      return {Kind::boolean, size};
    case Passing::float32:
    case Passing::float64:
      return {Kind::floating, size};
    case Passing::fixed_length:
      return {Kind::raw, size};
    default:
      return {Kind::signed_integer, size};
  }
}

Form form_of_varlena(Oid base) {
  switch (base) {
    case BYTEAOID:
      return Form::bytes;
    case TEXTOID:
    case VARCHAROID:
    case BPCHAROID:
    case JSONOID:
      return Form::text;
    case BITOID:
    case VARBITOID:
      return Form::bits;
    default:
      return Form::opaque;
  }
}

}  // namespace

std::optional<ValueType> ValueType::describe(Oid declared) {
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

std::optional<ValueType> ValueType::element() const {
  return is_array ? describe(pg::call([this] { return get_element_type(base); })) : std::nullopt;
}

CppType ValueType::in_cpp() const {
  if (passing == Passing::filter) {
    return {.passing = passing, .form = Form::row_mask};
  }
  if (passing != Passing::varlena) {
    const Form form = passing == Passing::store ? Form::table
                      : by_value()              ? Form::scalar
                                                : Form::fixed;
    return {.passing = passing,
            .form = form,
            .element = element_of(*this),
            .length = static_cast<uint32_t>(length)};
  }
  CppType type{.passing = passing,
               .form = form_of_varlena(base),
               .element = {Kind::unsigned_integer, 1},
               .length = 0};
  if (const std::optional<ValueType> item = element()) {
    type.element_oid = item->base;
    if (item->passing != Passing::varlena) {
      type.form = Form::array;
      type.element = element_of(*item);
      type.follows_matrix_order = matrix::find_element_type(item->base) != nullptr;
    } else if (const Form form = form_of_varlena(item->base);
               form == Form::text || form == Form::bytes) {
      type.form = Form::strings;
    } else if (form == Form::bits) {
      type.form = Form::bit_strings;
    }
  } else if (const uint32_t size = pgvector::element_size(base)) {
    type.form = Form::vector;
    type.element = {Kind::floating, size};
  }
  return type;
}

}  // namespace plcuda::language
