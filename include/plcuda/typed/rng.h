// Random numbers that depend on a seed and a stream alone, so that each thread can have its own.
#pragma once

#include <cuda_runtime.h>

#include <cmath>
#include <cstdint>
#include <type_traits>

namespace plcuda {

// Philox4x32-10, by Salmon, Moraes, Dror and Shaw. The seed is its key, and the stream the upper
// half of its counter, as in cuRAND, which is not on the CPU device and takes seconds to compile.
class rng {
 public:
  using result_type = uint32_t;

  __host__ __device__ explicit rng(uint64_t seed, uint64_t stream = 0)
      : seed_(seed), stream_(stream) {}

  __host__ __device__ static constexpr uint32_t min() { return 0; }
  __host__ __device__ static constexpr uint32_t max() { return UINT32_MAX; }

  __host__ __device__ uint32_t operator()() {
    if (position_ % 4 == 0) {
      generate();
    }
    // Not an array, which an index would put into local memory.
    const uint64_t pair = (position_ & 2) != 0 ? high_ : low_;
    return static_cast<uint32_t>(pair >> (position_++ & 1) * 32);
  }

  __host__ __device__ uint64_t next64() {
    const uint64_t low = (*this)();
    return low | uint64_t{(*this)()} << 32;
  }

  __host__ __device__ void discard(uint64_t count) {
    position_ += count;
    generate();
  }

  // From 0 to `bound` - 1, each as likely as any other. Lemire's method.
  __host__ __device__ uint32_t below(uint32_t bound) {
    uint64_t product = uint64_t{(*this)()} * bound;
    while (static_cast<uint32_t>(product) < bound &&
           static_cast<uint32_t>(product) < (0 - bound) % bound) {
      product = uint64_t{(*this)()} * bound;
    }
    return static_cast<uint32_t>(product >> 32);
  }

  // From 0 up to 1, which is left out.
  template <class Real = float>
  __host__ __device__ Real uniform() {
    static_assert(std::is_same_v<Real, float> || std::is_same_v<Real, double>);
    if constexpr (std::is_same_v<Real, float>) {
      return static_cast<float>((*this)() >> 8) * 0x1p-24F;
    } else {
      return static_cast<double>(next64() >> 11) * 0x1p-53;
    }
  }

  // With mean 0 and variance 1, by Box and Muller's method.
  template <class Real = float>
  __host__ __device__ Real normal() {
    // NOLINTNEXTLINE(modernize-use-std-numbers): every function would have to compile that header.
    constexpr auto turn = static_cast<Real>(6.283185307179586);
    const Real radius = std::sqrt(-2 * std::log(1 - uniform<Real>()));
    return radius * std::cos(turn * uniform<Real>());
  }

 private:
  __host__ __device__ static uint32_t lower(uint64_t pair) { return static_cast<uint32_t>(pair); }
  __host__ __device__ static uint32_t upper(uint64_t pair) { return lower(pair >> 32); }

  __host__ __device__ void generate() {
    uint32_t a = lower(position_ / 4);
    uint32_t b = upper(position_ / 4);
    uint32_t c = lower(stream_);
    uint32_t d = upper(stream_);
    for (uint32_t round = 0; round < 10; ++round) {
      const uint64_t first = uint64_t{0xD2511F53} * a;
      const uint64_t second = uint64_t{0xCD9E8D57} * c;
      a = upper(second) ^ b ^ (lower(seed_) + round * 0x9E3779B9);
      b = lower(second);
      c = upper(first) ^ d ^ (upper(seed_) + round * 0xBB67AE85);
      d = lower(first);
    }
    low_ = a | uint64_t{b} << 32;
    high_ = c | uint64_t{d} << 32;
  }

  uint64_t seed_;
  uint64_t stream_;
  uint64_t position_ = 0;
  uint64_t low_ = 0;
  uint64_t high_ = 0;
};

}  // namespace plcuda
