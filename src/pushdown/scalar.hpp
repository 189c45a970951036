// The types of the values that a kernel computes with.
#pragma once

#include <optional>
#include <string_view>

#include "pg/trees.hpp"

namespace plcuda::pushdown {

// Of two numbers of a kind, the later is the wider.
enum class Scalar { boolean, int2, int4, int8, float4, float8, date, timestamp, timestamptz };

// A domain counts as its base type.
std::optional<Scalar> scalar_of(Oid type);

std::string_view cpp_name(Scalar type);

inline bool is_float(Scalar type) { return type == Scalar::float4 || type == Scalar::float8; }

// The keys of plcuda/query/ordering.h.
int64_t equality_key_of(Datum value, Scalar type);
Datum value_of_key(int64_t key, Scalar type);

}  // namespace plcuda::pushdown
