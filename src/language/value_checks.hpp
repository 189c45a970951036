// PostgreSQL trusts every value that it holds. These checks earn that trust for a function's
// result.
#pragma once

#include <span>

#include "base/bytes.hpp"
#include "channel/protocol.hpp"
#include "pg/postgres.hpp"

namespace plcuda::language {

// Gets a value's bytes, without any length header, and throws if they are not one of that type.
// It may put the value into its canonical form.
using ValueCheck = void (*)(std::span<char> bytes, Oid type);

// Null if the type has none.
ValueCheck find_value_check(Oid type);

using channel::invalid_result;

void check_text(std::span<char> bytes, Oid type);
void check_numeric(std::span<char> bytes, Oid type);
void check_jsonb(std::span<char> bytes, Oid type);

// The caller has made sure that it is there.
template <class T>
T read_at(std::span<const char> bytes, size_t offset = 0) {
  return load<T>(std::as_bytes(bytes).data() + offset);
}

}  // namespace plcuda::language
