#include "base/bulk_copy.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <thread>
#include <vector>

#include "base/blocked_signals.hpp"
#include "base/machine.hpp"

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace plcuda {
namespace {

constexpr size_t least_bulk = size_t{4} << 20;  // Less is better left in the cache.
constexpr size_t piece_size = size_t{1} << 20;
constexpr size_t bytes_between_checks = size_t{32} << 20;  // For each thread.

// One core cannot keep the memory bus busy. More than this would take it from other backends.
constexpr unsigned most_threads = 4;

#if defined(__x86_64__)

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
void copy_piece(std::byte* target, const std::byte* source, size_t size) {
  size_t done = std::min(size, -reinterpret_cast<uintptr_t>(target) % line_size);
  std::memcpy(target, source, done);
  for (; size - done >= stripe_size; done += stripe_size) {
    for (size_t line = done; line < done + page_size; line += line_size) {
      for (size_t at = line; at < line + stripe_size; at += page_size) {
        stream_line(target + at, source + at);
      }
    }
  }
  _mm_sfence();
  std::memcpy(target + done, source + done, size - done);
}

#else

void copy_piece(std::byte* target, const std::byte* source, size_t size) {
  std::memcpy(target, source, size);
}

#endif

// The threads inherit a full signal mask, so PostgreSQL's handlers never run on them. If the system
// refuses one, the others do its share.
template <class Work>
std::vector<std::jthread> start_helpers(unsigned count, const Work& work) {
  std::vector<std::jthread> helpers;
  const BlockedSignals blocked;
  try {
    while (helpers.size() < count) {
      helpers.emplace_back(work);
    }
  } catch (const std::exception&) {
  }
  return helpers;
}

void copy_together(std::byte* target, std::span<const std::byte> source, unsigned threads) {
  std::atomic<size_t> next = 0;
  const auto take_pieces = [&] {
    for (size_t at = 0; (at = next.fetch_add(piece_size)) < source.size();) {
      copy_piece(target + at, &source[at], std::min(piece_size, source.size() - at));
    }
  };
  const std::vector<std::jthread> helpers = start_helpers(threads - 1, take_pieces);
  take_pieces();
}

}  // namespace

void bulk_copy(std::byte* target, std::span<const std::byte> source, Waiter& waiter) {
  if (source.size() < least_bulk) {
    std::copy(source.begin(), source.end(), target);
    return;
  }
  const auto worth_starting = std::min<size_t>(source.size() / least_bulk, usable_cores() / 4);
  bulk_copy(target, source, waiter, std::clamp<size_t>(worth_starting, 1, most_threads));
}

void bulk_copy(std::byte* target, std::span<const std::byte> source, Waiter& waiter,
               unsigned threads) {
  const size_t step = threads * bytes_between_checks;
  for (size_t done = 0; done < source.size(); done += step) {
    copy_together(target + done, source.subspan(done, std::min(step, source.size() - done)),
                  threads);
    waiter.check_for_interrupts();
  }
}

}  // namespace plcuda
