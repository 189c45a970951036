#include "matrix/bits.hpp"

#include <array>
#include <bit>

#include "matrix/element.hpp"

namespace plcuda::matrix {
namespace {

constexpr size_t word_bytes = sizeof(uint32_t);

uint32_t load_big_endian(const std::byte* source) {
  const auto word = load<uint32_t>(source);
  return std::endian::native == std::endian::big ? word : __builtin_bswap32(word);
}

}  // namespace

void pack_bits(const std::byte* source, std::byte* target, size_t bits,
               const Checkpoint& checkpoint) {
  const size_t bytes = (bits + 7) / 8;
  const size_t whole = bytes - bytes % word_bytes;
  Pacer(checkpoint).in_steps(whole, [=](size_t start, size_t length) {
    for (size_t at = start; at < start + length; at += word_bytes) {
      store(target + at, load_big_endian(source + at));
    }
  });
  if (whole < bytes) {
    std::array<std::byte, word_bytes> last{};
    std::memcpy(last.data(), source + whole, bytes - whole);
    store(target + whole, load_big_endian(last.data()));
  }
}

}  // namespace plcuda::matrix
