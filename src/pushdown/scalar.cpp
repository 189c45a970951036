#include "pushdown/scalar.hpp"

#include "pg/guard.hpp"
#include "plcuda/query/ordering.h"

extern "C" {
#include <access/transam.h>
#include <catalog/pg_type.h>
#include <utils/lsyscache.h>
}

namespace plcuda::pushdown {
namespace {

// In the order of Scalar.
constexpr std::pair<Oid, std::string_view> scalars[] = {
    {BOOLOID, "bool"},    {INT2OID, "int16_t"},      {INT4OID, "int32_t"},
    {INT8OID, "int64_t"}, {FLOAT4OID, "float"},      {FLOAT8OID, "double"},
    {DATEOID, "int32_t"}, {TIMESTAMPOID, "int64_t"}, {TIMESTAMPTZOID, "int64_t"},
};

}  // namespace

std::optional<Scalar> scalar_of(Oid type) {
  const Oid base =
      type < FirstGenbkiObjectId ? type : pg::call([type] { return getBaseType(type); });
  for (size_t i = 0; i < std::size(scalars); ++i) {
    if (scalars[i].first == base) {
      return static_cast<Scalar>(i);
    }
  }
  return std::nullopt;
}

std::string_view cpp_name(Scalar type) { return scalars[static_cast<size_t>(type)].second; }

int64_t equality_key_of(Datum value, Scalar type) {
  switch (type) {
    case Scalar::boolean:
      return DatumGetBool(value) ? 1 : 0;
    case Scalar::int2:
      return DatumGetInt16(value);
    case Scalar::int4:
    case Scalar::date:
      return DatumGetInt32(value);
    case Scalar::float4:
      return query::equality_key_of(DatumGetFloat4(value));
    case Scalar::float8:
      return query::equality_key_of(DatumGetFloat8(value));
    default:
      return DatumGetInt64(value);
  }
}

Datum value_of_key(int64_t key, Scalar type) {
  if (!is_float(type)) {
    return Int64GetDatum(key);
  }
  const double number = query::double_of_key(key);
  return type == Scalar::float4 ? Float4GetDatum(static_cast<float>(number))
                                : Float8GetDatum(number);
}

}  // namespace plcuda::pushdown
