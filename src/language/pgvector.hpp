// pgvector's types `vector` and `halfvec`. A value has a length header, a count of 16 bits, 16 bits
// that are zero, and its elements.
#pragma once

#include "language/value_checks.hpp"

namespace plcuda::language::pgvector {

inline constexpr size_t header_size = 8;

// 0 for any other type.
uint32_t element_size(Oid type);

// Null for any other type.
ValueCheck find_check(Oid type);

}  // namespace plcuda::language::pgvector
