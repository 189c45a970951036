#include "matrix/pg_array.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

extern "C" {
#include <catalog/pg_type.h>
#include <utils/array.h>
#include <utils/builtins.h>
#include <utils/memutils.h>
}

namespace plcuda::matrix {
namespace {

static_assert(max_array_bytes == MaxAllocSize);
static_assert(max_array_elements == MaxAllocSize / sizeof(Datum));
static_assert(array_header_bytes(0) == ARR_OVERHEAD_NONULLS(0) &&
              array_header_bytes(1) == ARR_OVERHEAD_NONULLS(1) &&
              array_header_bytes(2) == ARR_OVERHEAD_NONULLS(2));

constexpr std::array<ElementType, 6> element_types{{
    {FLOAT4OID, FLOAT4ARRAYOID, sizeof(float4), "real"},
    {FLOAT8OID, FLOAT8ARRAYOID, sizeof(float8), "double precision"},
    {INT4OID, INT4ARRAYOID, sizeof(int32), "integer"},
    {INT8OID, INT8ARRAYOID, sizeof(int64), "bigint"},
    {INT2OID, INT2ARRAYOID, sizeof(int16), "smallint"},
    {BOOLOID, BOOLARRAYOID, sizeof(bool), "boolean"},
}};

// What decides whether an array is a matrix, from its flat or its expanded form.
struct Header {
  Oid element_oid;
  std::span<const int> lengths;
  std::span<const int> lower_bounds;
  std::optional<size_t> first_null;

  bool has_few_dimensions() const { return lengths.size() <= 2; }

  bool starts_at_one() const {
    return std::all_of(lower_bounds.begin(), lower_bounds.end(), [](int at) { return at == 1; });
  }

  Shape shape() const {
    if (lengths.empty()) {
      return {};
    }
    return {static_cast<size_t>(lengths[0]),
            lengths.size() == 1 ? 1 : static_cast<size_t>(lengths[1])};
  }
};

// An array keeps its bitmap when its last NULL is overwritten, so having one proves nothing.
std::optional<size_t> first_null(const ArrayType* array) {
  if (!ARR_HASNULL(array) || ARR_NDIM(array) == 0) {
    return std::nullopt;
  }
  size_t elements = 1;
  for (const int length : std::span(ARR_DIMS(array), ARR_NDIM(array))) {
    elements *= length;
  }
  const std::span<const bits8> bitmap(ARR_NULLBITMAP(array), (elements + 7) / 8);
  const auto byte = std::find_if(bitmap.begin(), bitmap.end(), [](bits8 b) { return b != 0xff; });
  if (byte == bitmap.end()) {
    return std::nullopt;
  }
  const size_t index = (byte - bitmap.begin()) * 8 + std::countr_one(*byte);
  return index < elements ? std::optional(index) : std::nullopt;
}

Header header_of(const ArrayType* array) {
  const size_t dimensions = ARR_NDIM(array);
  return {ARR_ELEMTYPE(array),
          {ARR_DIMS(array), dimensions},
          {ARR_LBOUND(array), dimensions},
          first_null(array)};
}

Header header_of(const ExpandedArrayHeader* array) {
  if (array->fvalue != nullptr) {
    return header_of(array->fvalue);
  }
  const size_t dimensions = array->ndims;
  Header header{array->element_type, {array->dims, dimensions}, {array->lbound, dimensions}, {}};
  if (array->dnulls != nullptr) {
    const std::span<const bool> nulls(array->dnulls, array->nelems);
    if (const auto null = std::find(nulls.begin(), nulls.end(), true); null != nulls.end()) {
      header.first_null = null - nulls.begin();
    }
  }
  return header;
}

// The array, cut off after `bytes`.
const ArrayType* fetch_prefix(Datum array, int32 bytes) {
  return reinterpret_cast<const ArrayType*>(
      pg::call([=] { return PG_DETOAST_DATUM_SLICE(array, 0, bytes - VARHDRSZ); }));
}

Header fetch_header(Datum array) {
  if (const ExpandedArrayHeader* expanded = pg::as_expanded(array)) {
    return header_of(expanded);
  }
  if (!VARATT_IS_EXTENDED(DatumGetPointer(array))) {
    return header_of(reinterpret_cast<const ArrayType*>(DatumGetPointer(array)));
  }
  const ArrayType* prefix = fetch_prefix(array, ARR_OVERHEAD_NONULLS(MAXDIM));
  return header_of(ARR_HASNULL(prefix) ? fetch_prefix(array, prefix->dataoffset) : prefix);
}

// As array_dims shows them.
std::string bounds_text(const Header& header) {
  std::string text;
  for (size_t i = 0; i < header.lengths.size(); ++i) {
    const int64 lower = header.lower_bounds[i];
    text += fmt::format("[{}:{}]", lower, lower + header.lengths[i] - 1);
  }
  return text;
}

std::string null_position(const Header& header) {
  const size_t index = *header.first_null;
  if (header.lengths.size() == 1) {
    return fmt::format("at [{}]", index + 1);
  }
  const size_t width = header.lengths[1];
  return fmt::format("at [{}][{}]", index / width + 1, index % width + 1);
}

const ElementType& check_matrix(const Header& header, Subject subject) {
  const ElementType& type = element_type(header.element_oid);
  if (!header.has_few_dimensions()) {
    throw Error(sqlstate::array_subscript_error, "matrix must have one or two dimensions")
        .detail("{} has {} dimensions.", subject.text(), header.lengths.size());
  }
  if (!header.starts_at_one()) {
    throw Error(sqlstate::array_subscript_error, "matrix must have lower bounds of 1")
        .detail("{} has the bounds {}.", subject.text(), bounds_text(header))
        .hint("A slice of the whole array, such as a[:], has lower bounds of 1.");
  }
  if (header.first_null) {
    throw null_element_error(subject, null_position(header));
  }
  return type;
}

}  // namespace

const ElementType* find_element_type(Oid oid) {
  for (const ElementType& type : element_types) {
    if (type.oid == oid) {
      return &type;
    }
  }
  return nullptr;
}

const ElementType& element_type(Oid oid) {
  if (const ElementType* type = find_element_type(oid)) {
    return *type;
  }
  throw Error(sqlstate::datatype_mismatch, "matrix cannot have elements of type {}",
              pg::type_name(oid))
      .hint("Cast them to smallint, integer, bigint, real, double precision or boolean.");
}

std::string Subject::text() const {
  return number == 0 ? noun : fmt::format("{} {}", noun, number);
}

Error null_element_error(Subject subject, const std::string& position) {
  return Error(sqlstate::null_value_not_allowed, "matrix must not contain nulls")
      .detail("{} has a null {}.", subject.text(), position);
}

Matrix read_matrix(Datum array, Subject subject) {
  const auto* flat = reinterpret_cast<const ArrayType*>(pg::detoast(pg::flat_if_at_hand(array)));
  const Header header = header_of(flat);
  const ElementType& type = check_matrix(header, subject);
  return {type, header.shape(), ARR_NDIM(flat),
          reinterpret_cast<const std::byte*>(ARR_DATA_PTR(flat))};
}

Shape read_shape(Datum array, Subject subject) {
  const Header header = fetch_header(array);
  check_matrix(header, subject);
  return header.shape();
}

std::optional<Shape> shape_if_matrix(Datum array) {
  const Header header = fetch_header(array);
  const bool valid = find_element_type(header.element_oid) != nullptr &&
                     header.has_few_dimensions() && header.starts_at_one() && !header.first_null;
  return valid ? std::optional(header.shape()) : std::nullopt;
}

NewMatrix new_matrix(const ElementType& type, Shape shape) {
  check_fits_in_array(shape, type.size);
  const int dimensions = shape.dimensions();
  const size_t bytes = array_header_bytes(dimensions) + shape.elements() * type.size;

  // Not zeroed: the header has no padding, and the caller writes every element.
  auto* array = static_cast<ArrayType*>(pg::call([=] { return palloc(bytes); }));
  SET_VARSIZE(array, bytes);
  array->ndim = dimensions;
  array->dataoffset = 0;
  array->elemtype = type.oid;
  const std::array lengths{static_cast<int>(shape.height), static_cast<int>(shape.width)};
  std::copy_n(lengths.begin(), dimensions, ARR_DIMS(array));
  std::fill_n(ARR_LBOUND(array), dimensions, 1);
  return {PointerGetDatum(array), reinterpret_cast<std::byte*>(ARR_DATA_PTR(array))};
}

}  // namespace plcuda::matrix
