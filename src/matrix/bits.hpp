// Bit strings as rows of 32-bit integers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "matrix/pacer.hpp"

namespace plcuda::matrix {

constexpr size_t words_for_bits(size_t bits) { return (bits + 31) / 32; }

// Writes words_for_bits(bits) words. The first bit is the most significant, in the source's bytes
// and in the words, as in SQL's cast from bit(32) to integer. The last word is padded with zeros;
// so must the source's last byte be.
void pack_bits(const std::byte* source, std::byte* target, size_t bits,
               const Checkpoint& checkpoint);

}  // namespace plcuda::matrix
