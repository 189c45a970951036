#include "base/bulk_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace plcuda {
namespace {

constexpr size_t bytes_between_checks = size_t{32} << 20;

#if defined(__x86_64__)

constexpr size_t least_to_stream = size_t{4} << 20;
constexpr size_t line_size = 64;
constexpr size_t page_size = 4096;
constexpr size_t stripe_size = 4 * page_size;

void stream_line(std::byte* target, const std::byte* source) {
  __builtin_prefetch(source + stripe_size);
  for (size_t at = 0; at < line_size; at += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(target + at),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + at)));
  }
}

// Writes past the cache, four pages abreast so that the hardware prefetches four streams. memcpy
// does so only beyond a share of the last cache, and a server reports hundreds of megabytes of
// that.
void copy_part(std::byte* target, const std::byte* source, size_t size) {
  size_t done = 0;
  if (size >= least_to_stream) {
    done = -reinterpret_cast<uintptr_t>(target) % line_size;
    std::memcpy(target, source, done);
    for (; size - done >= 2 * stripe_size; done += stripe_size) {
      for (size_t line = done; line < done + page_size; line += line_size) {
        for (size_t at = line; at < line + stripe_size; at += page_size) {
          stream_line(target + at, source + at);
        }
      }
    }
    _mm_sfence();
  }
  std::memcpy(target + done, source + done, size - done);
}

#else

void copy_part(std::byte* target, const std::byte* source, size_t size) {
  std::memcpy(target, source, size);
}

#endif

}  // namespace

void bulk_copy(std::byte* target, std::span<const std::byte> source, Waiter& waiter) {
  for (size_t done = 0; done < source.size(); done += bytes_between_checks) {
    copy_part(target + done, &source[done], std::min(bytes_between_checks, source.size() - done));
    waiter.check_for_interrupts();
  }
}

}  // namespace plcuda
