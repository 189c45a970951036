// Barriers, and what the lanes of a warp do together.
#pragma once

#include "plcuda/cpu/thread.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
struct __half;
struct __half2;

namespace plcuda::cpu {

PLCUDA_CPU_INLINE uint64_t barrier(bool vote) { return after_wait(plcuda_cpu_barrier(vote)); }

PLCUDA_CPU_INLINE uint64_t in_warp(unsigned members, WarpOperation operation, uint64_t value,
                                   unsigned source_lane = 0) {
  return after_wait(plcuda_cpu_warp(members, operation, value, source_lane));
}

template <class T>
PLCUDA_CPU_INLINE uint64_t bits_of(T value) {
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T>
PLCUDA_CPU_INLINE T shuffle(unsigned members, T value, unsigned source_lane) {
  const uint64_t bits = in_warp(members, WarpOperation::shuffle, bits_of(value), source_lane);
  __builtin_memcpy(static_cast<void*>(&value), &bits, sizeof value);
  return value;
}

// A warp divides into segments of `width` lanes. A lane whose source is out of reach keeps its own.
PLCUDA_CPU_INLINE unsigned segment_start(int width) { return lane() & ~(width - 1); }

PLCUDA_CPU_INLINE unsigned lane_at(int index, int width) {
  return segment_start(width) | (index & (width - 1) & (warp_size - 1));
}

PLCUDA_CPU_INLINE unsigned lane_below(unsigned distance, int width) {
  distance %= warp_size;
  return lane() >= segment_start(width) + distance ? lane() - distance : lane();
}

PLCUDA_CPU_INLINE unsigned unless_past_segment(unsigned source, int width) {
  return source <= lane_at(-1, width) ? source : lane();
}

PLCUDA_CPU_INLINE unsigned lane_above(unsigned distance, int width) {
  return unless_past_segment(lane() + distance % warp_size, width);
}

PLCUDA_CPU_INLINE unsigned lane_across(int flip, int width) {
  return unless_past_segment(lane() ^ (flip & (warp_size - 1)), width);
}

template <class T>
concept HalfPrecision = __is_same(T, __half) || __is_same(T, __half2);

}  // namespace plcuda::cpu

PLCUDA_CPU_INLINE void __syncthreads() { plcuda::cpu::barrier(false); }

PLCUDA_CPU_INLINE int __syncthreads_count(int vote) {
  return static_cast<int>(plcuda::cpu::barrier(vote != 0));
}

PLCUDA_CPU_INLINE int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
PLCUDA_CPU_INLINE int __syncthreads_and(int vote) { return __syncthreads_count(vote == 0) == 0; }

PLCUDA_CPU_INLINE void __syncwarp(unsigned members = 0xffffffffU) {
  plcuda::cpu::in_warp(members, plcuda::cpu::WarpOperation::sync, 0);
}

// Lanes count as converged if they reach it by the same calls. So a program that uses it is built
// with frame pointers, and without the optimisations that merge or copy code.
PLCUDA_CPU_INLINE unsigned __activemask() {
  return plcuda::cpu::after_wait(plcuda_cpu_active_mask(__builtin_frame_address(0)));
}

PLCUDA_CPU_INLINE unsigned __ballot_sync(unsigned members, int vote) {
  return plcuda::cpu::in_warp(members, plcuda::cpu::WarpOperation::ballot, vote != 0);
}

PLCUDA_CPU_INLINE int __any_sync(unsigned members, int vote) {
  return __ballot_sync(members, vote) != 0;
}

PLCUDA_CPU_INLINE int __all_sync(unsigned members, int vote) {
  return __ballot_sync(members, vote == 0) == 0;
}

PLCUDA_CPU_INLINE int __uni_sync(unsigned members, int vote) {
  return plcuda::cpu::in_warp(members, plcuda::cpu::WarpOperation::match_all, vote != 0) != 0;
}

#define PLCUDA_CPU_SHUFFLE(Head, T, name, Offset, source)                                   \
  Head PLCUDA_CPU_INLINE T name(unsigned members, T value, Offset offset, int width = 32) { \
    return plcuda::cpu::shuffle(members, value, plcuda::cpu::source(offset, width));        \
  }

#define PLCUDA_CPU_SHUFFLES(Head, T)                                  \
  PLCUDA_CPU_SHUFFLE(Head, T, __shfl_sync, int, lane_at)              \
  PLCUDA_CPU_SHUFFLE(Head, T, __shfl_up_sync, unsigned, lane_below)   \
  PLCUDA_CPU_SHUFFLE(Head, T, __shfl_down_sync, unsigned, lane_above) \
  PLCUDA_CPU_SHUFFLE(Head, T, __shfl_xor_sync, int, lane_across)

// Overloads and not a template, so that narrow types are promoted as they are by nvcc.
#define PLCUDA_CPU_WARP_FUNCTIONS(T)                                                       \
  PLCUDA_CPU_SHUFFLES(, T)                                                                 \
  PLCUDA_CPU_INLINE unsigned __match_any_sync(unsigned members, T value) {                 \
    using namespace plcuda::cpu;                                                           \
    return in_warp(members, WarpOperation::match_any, bits_of(value));                     \
  }                                                                                        \
  PLCUDA_CPU_INLINE unsigned __match_all_sync(unsigned members, T value, int* all_equal) { \
    using namespace plcuda::cpu;                                                           \
    const unsigned lanes = in_warp(members, WarpOperation::match_all, bits_of(value));     \
    *all_equal = lanes != 0;                                                               \
    return lanes;                                                                          \
  }

PLCUDA_CPU_WARP_FUNCTIONS(int)
PLCUDA_CPU_WARP_FUNCTIONS(unsigned)
PLCUDA_CPU_WARP_FUNCTIONS(long)
PLCUDA_CPU_WARP_FUNCTIONS(unsigned long)
PLCUDA_CPU_WARP_FUNCTIONS(long long)
PLCUDA_CPU_WARP_FUNCTIONS(unsigned long long)
PLCUDA_CPU_WARP_FUNCTIONS(float)
PLCUDA_CPU_WARP_FUNCTIONS(double)
PLCUDA_CPU_SHUFFLES(template <plcuda::cpu::HalfPrecision Half>, Half)

#define PLCUDA_CPU_REDUCTION(T, name, operation)                                       \
  PLCUDA_CPU_INLINE T name(unsigned members, T value) {                                \
    using namespace plcuda::cpu;                                                       \
    return static_cast<T>(in_warp(members, WarpOperation::operation, int64_t{value})); \
  }

PLCUDA_CPU_REDUCTION(int, __reduce_add_sync, add)
PLCUDA_CPU_REDUCTION(int, __reduce_min_sync, min)
PLCUDA_CPU_REDUCTION(int, __reduce_max_sync, max)
PLCUDA_CPU_REDUCTION(unsigned, __reduce_add_sync, add)
PLCUDA_CPU_REDUCTION(unsigned, __reduce_min_sync, min)
PLCUDA_CPU_REDUCTION(unsigned, __reduce_max_sync, max)
PLCUDA_CPU_REDUCTION(unsigned, __reduce_and_sync, bit_and)
PLCUDA_CPU_REDUCTION(unsigned, __reduce_or_sync, bit_or)
PLCUDA_CPU_REDUCTION(unsigned, __reduce_xor_sync, bit_xor)
// NOLINTEND(bugprone-reserved-identifier)

#undef PLCUDA_CPU_SHUFFLE
#undef PLCUDA_CPU_SHUFFLES
#undef PLCUDA_CPU_WARP_FUNCTIONS
#undef PLCUDA_CPU_REDUCTION
