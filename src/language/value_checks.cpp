#include "language/value_checks.hpp"

#include <sys/socket.h>

#include <algorithm>

#include "language/pgvector.hpp"
#include "pg/catalog.hpp"

extern "C" {
#include <catalog/pg_enum.h>
#include <catalog/pg_type.h>
#include <mb/pg_wchar.h>
#include <utils/builtins.h>
#include <utils/date.h>
#include <utils/inet.h>
#include <utils/lsyscache.h>
#include <utils/timestamp.h>
}

namespace plcuda::language {
namespace {

void require(bool valid, Oid type, const char* reason) {
  if (!valid) {
    throw invalid_result("an invalid " + pg::type_name(type)).detail("{}", reason);
  }
}

void require_in_range(bool in_range, Oid type) { require(in_range, type, "It is out of range."); }

void check_bool(std::span<char> bytes, Oid /*type*/) {
  bytes[0] = static_cast<char>(bytes[0] != 0);
}

void check_date(std::span<char> bytes, Oid type) {
  const auto date = read_at<DateADT>(bytes);
  require_in_range(DATE_NOT_FINITE(date) || IS_VALID_DATE(date), type);
}

void check_timestamp(std::span<char> bytes, Oid type) {
  const auto timestamp = read_at<Timestamp>(bytes);
  require_in_range(TIMESTAMP_NOT_FINITE(timestamp) || IS_VALID_TIMESTAMP(timestamp), type);
}

void check_time(std::span<char> bytes, Oid type) {
  const auto time = read_at<TimeADT>(bytes);
  require_in_range(time >= 0 && time <= USECS_PER_DAY, type);
}

void check_time_with_zone(std::span<char> bytes, Oid type) {
  check_time(bytes, type);
  const auto zone = read_at<int32>(bytes, offsetof(TimeTzADT, zone));
  require_in_range(zone > -TZDISP_LIMIT && zone < TZDISP_LIMIT, type);
}

void check_enum(std::span<char> bytes, Oid type) {
  const Oid owner = pg::call([label = read_at<Oid>(bytes)] {
    return GetSysCacheOid1(ENUMOID, Anum_pg_enum_enumtypid, ObjectIdGetDatum(label));
  });
  require(owner == type, type, "It is not the OID of one of the type's labels.");
}

void check_name(std::span<char> bytes, Oid type) {
  const auto end = std::find(bytes.begin(), bytes.end(), '\0');
  require(end != bytes.end(), type, "It has no terminating zero byte.");
  std::fill(end, bytes.end(), '\0');
  check_text({bytes.begin(), end}, type);
}

void check_json(std::span<char> bytes, Oid type) {
  check_text(bytes, type);
  pg::call(
      [&] { DirectFunctionCall1(json_in, CStringGetDatum(pnstrdup(bytes.data(), bytes.size()))); });
}

void check_bits(std::span<char> bytes, Oid type) {
  const int64 bits = bytes.size() >= sizeof(int32) ? read_at<int32>(bytes) : -1;
  require(bits >= 0 && bytes.size() == sizeof(int32) + (bits + 7) / 8, type,
          "Its number of bits does not match its length.");
  if (bits % 8 != 0) {
    bytes.back() = static_cast<char>(bytes.back() & (0xff00 >> (bits % 8)));
  }
}

void check_inet(std::span<char> bytes, Oid type) {
  constexpr size_t header = offsetof(inet_struct, ipaddr);
  require(bytes.size() >= header, type, "It is too short.");
  const size_t length = bytes.size() - header;
  const size_t prefix = static_cast<unsigned char>(bytes[1]);
  require(((bytes[0] == PGSQL_AF_INET && length == 4) ||
           (bytes[0] == PGSQL_AF_INET6 && length == 16)) &&
              prefix <= length * 8,
          type, "Its family, length and prefix do not agree.");
  for (size_t bit = prefix; type == CIDROID && bit < length * 8; ++bit) {
    require((bytes[header + bit / 8] & (0x80 >> bit % 8)) == 0, type,
            "It has bits set to the right of its mask.");
  }
}

}  // namespace

void check_text(std::span<char> bytes, Oid /*type*/) {
  pg::call([bytes] { pg_verifymbstr(bytes.data(), static_cast<int>(bytes.size()), false); });
}

// The layout is private to numeric.c, but is fixed by the files on disk. The top two bits of the
// first word choose it: 11 is NaN or an infinity, 10 has the scale and weight in that word, and
// otherwise a weight follows. Then come digits in base 10,000, with no zero at either end.
void check_numeric(std::span<char> bytes, Oid /*type*/) {
  require(bytes.size() >= 2 && bytes.size() % 2 == 0, NUMERICOID, "Its length is impossible.");
  const auto header = read_at<uint16>(bytes);
  if (header >> 14 == 3) {
    require(bytes.size() == 2 && (header == 0xC000 || header == 0xD000 || header == 0xF000),
            NUMERICOID, "It is neither NaN nor an infinity.");
    return;
  }
  const size_t first = header >> 14 == 2 ? 2 : 4;
  require(bytes.size() >= first, NUMERICOID, "Its length is impossible.");
  for (size_t at = first; at < bytes.size(); at += 2) {
    const auto digit = read_at<uint16>(bytes, at);
    require(digit < 10000 && (digit != 0 || (at != first && at + 2 != bytes.size())), NUMERICOID,
            "Its digits must be below 10000, and the first and last not 0.");
  }
}

ValueCheck find_value_check(Oid type) {
  switch (type) {
    case BOOLOID:
      return check_bool;
    case DATEOID:
      return check_date;
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
      return check_timestamp;
    case TIMEOID:
      return check_time;
    case TIMETZOID:
      return check_time_with_zone;
    case TEXTOID:
    case VARCHAROID:
    case BPCHAROID:
      return check_text;
    case NAMEOID:
      return check_name;
    case JSONOID:
      return check_json;
    case JSONBOID:
      return check_jsonb;
    case NUMERICOID:
      return check_numeric;
    case BITOID:
    case VARBITOID:
      return check_bits;
    case INETOID:
    case CIDROID:
      return check_inet;
    default:
      return pg::call([type] { return type_is_enum(type); }) ? check_enum
                                                             : pgvector::find_check(type);
  }
}

}  // namespace plcuda::language
