#include "language/pgvector.hpp"

#include "pg/catalog.hpp"

extern "C" {
#include <access/transam.h>
}

namespace plcuda::language::pgvector {
namespace {

constexpr size_t most_elements = 16000;

// A number whose exponent has all its bits set is NaN or infinite.
template <class Bits, Bits Exponent>
void check(std::span<char> bytes, Oid type) {
  const auto refusal = [type] { return invalid_result("an invalid " + pg::type_name(type)); };
  constexpr size_t first = header_size - VARHDRSZ;
  const size_t count = (std::max(bytes.size(), first) - first) / sizeof(Bits);
  if (count == 0 || count > most_elements) {
    throw refusal().detail("It has {} elements, and can have from 1 to {}.", count, most_elements);
  }
  if (read_at<uint32>(bytes) != count || bytes.size() != first + count * sizeof(Bits)) {
    throw refusal().detail("Its header does not match its length.");
  }
  for (size_t i = 0; i < count; ++i) {
    if ((read_at<Bits>(bytes, first + i * sizeof(Bits)) & Exponent) == Exponent) {
      throw refusal().detail("Element {} is NaN or infinite.", i);
    }
  }
}

}  // namespace

uint32_t element_size(Oid type) {
  if (type < FirstNormalObjectId) {
    return 0;
  }
  if (pg::has_input_function(type, "vector_in")) {
    return sizeof(uint32);
  }
  return pg::has_input_function(type, "halfvec_in") ? sizeof(uint16) : 0;
}

ValueCheck find_check(Oid type) {
  switch (element_size(type)) {
    case sizeof(uint32):
      return check<uint32, 0x7f800000>;
    case sizeof(uint16):
      return check<uint16, 0x7c00>;
    default:
      return nullptr;
  }
}

}  // namespace plcuda::language::pgvector
