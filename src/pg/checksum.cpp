// PostgreSQL's routine waits three cycles for each step. Three lanes, fed in turn, overlap that.
#include "pg/checksum.hpp"

#include "pg/postgres.hpp"

extern "C" {
#include <port/pg_crc32c.h>
}

namespace plcuda::pg {
namespace {

constexpr size_t lanes = 3;
constexpr size_t turn_bytes = 64;
constexpr size_t lane_bytes = 42 * turn_bytes;

// What a lane of zeros makes of a sum. That is linear, so it is known from each single bit.
pg_crc32c skip_lane(pg_crc32c sum) {
  static const std::array<pg_crc32c, 32> of_bit = [] {
    const std::byte zeros[lane_bytes] = {};
    std::array<pg_crc32c, 32> results{};
    for (size_t bit = 0; bit < results.size(); ++bit) {
      results[bit] = 1U << bit;
      COMP_CRC32C(results[bit], zeros, lane_bytes);
    }
    return results;
  }();
  pg_crc32c result = 0;
  for (size_t bit = 0; bit < of_bit.size(); ++bit) {
    result ^= of_bit[bit] * (sum >> bit & 1);
  }
  return result;
}

}  // namespace

uint32_t checksum(Bytes bytes) {
  pg_crc32c sum = 0;
  INIT_CRC32C(sum);
  for (; bytes.size() >= lanes * lane_bytes; bytes = bytes.subspan(lanes * lane_bytes)) {
    pg_crc32c second = 0;
    pg_crc32c third = 0;
    for (size_t at = 0; at < lane_bytes; at += turn_bytes) {
      COMP_CRC32C(sum, &bytes[at], turn_bytes);
      COMP_CRC32C(second, &bytes[lane_bytes + at], turn_bytes);
      COMP_CRC32C(third, &bytes[2 * lane_bytes + at], turn_bytes);
    }
    sum = skip_lane(skip_lane(sum) ^ second) ^ third;
  }
  COMP_CRC32C(sum, bytes.data(), bytes.size());
  FIN_CRC32C(sum);
  return sum;
}

}  // namespace plcuda::pg
