// Walks a jsonb value as utils/jsonb.h lays it out.
#include <string_view>

#include "language/value_checks.hpp"
#include "pg/guard.hpp"

extern "C" {
#include <catalog/pg_type.h>
#include <utils/jsonb.h>
}

namespace plcuda::language {
namespace {

void require(bool valid) {
  if (!valid) {
    throw invalid_result("an invalid jsonb");
  }
}

void check_container(std::span<char> bytes, bool is_root);

// Numbers and containers are padded at the front to a multiple of four, counted from `offset` 0.
void check_child(JEntry entry, std::span<char> bytes, size_t offset) {
  const size_t padding = INTALIGN(offset) - offset;
  if (JBE_ISSTRING(entry)) {
    check_text(bytes, TEXTOID);
  } else if (JBE_ISCONTAINER(entry)) {
    require(bytes.size() >= padding);
    check_container(bytes.subspan(padding), false);
  } else if (JBE_ISNUMERIC(entry)) {
    require(bytes.size() >= padding + VARHDRSZ);
    const std::span<char> number = bytes.subspan(padding);
    require(VARATT_IS_4B_U(number.data()) && VARSIZE(number.data()) == number.size());
    check_numeric(number.subspan(VARHDRSZ), NUMERICOID);
    require(read_at<uint16>(number, VARHDRSZ) >> 14 != 3);  // JSON has no NaN or infinity.
  } else {
    require((JBE_ISNULL(entry) || JBE_ISBOOL(entry)) && bytes.empty());
  }
}

// Look-ups bisect the keys, which go by length and then by their bytes.
bool key_precedes(std::string_view a, std::string_view b) {
  return a.size() != b.size() ? a.size() < b.size() : a < b;
}

void check_container(std::span<char> bytes, bool is_root) {
  pg::call(check_stack_depth);
  require(bytes.size() >= sizeof(uint32));
  const auto header = read_at<uint32>(bytes);
  const uint32 kind = header & ~JB_CMASK;
  const size_t count = header & JB_CMASK;
  const bool is_scalar = kind == (JB_FARRAY | JB_FSCALAR) && is_root && count == 1;
  require(kind == JB_FARRAY || kind == JB_FOBJECT || is_scalar);

  const size_t keys = kind == JB_FOBJECT ? count : 0;
  const size_t data_start = sizeof header + (keys + count) * sizeof(JEntry);
  require(data_start <= bytes.size());
  const std::span<char> data = bytes.subspan(data_start);

  size_t offset = 0;
  std::string_view previous_key;
  for (size_t i = 0; i < keys + count; ++i) {
    pg::check_for_interrupts();
    const auto entry = read_at<JEntry>(bytes, sizeof header + i * sizeof(JEntry));
    const size_t end = JBE_OFFLENFLD(entry) + (JBE_HAS_OFF(entry) ? 0 : offset);
    require(offset <= end && end <= data.size() && !(is_scalar && JBE_ISCONTAINER(entry)));
    const std::span<char> child = data.subspan(offset, end - offset);
    if (i < keys) {
      const std::string_view key(child.data(), child.size());
      require(JBE_ISSTRING(entry) && (i == 0 || key_precedes(previous_key, key)));
      previous_key = key;
    }
    check_child(entry, child, offset);
    offset = end;
  }
}

}  // namespace

void check_jsonb(std::span<char> bytes, Oid /*type*/) { check_container(bytes, true); }

}  // namespace plcuda::language
