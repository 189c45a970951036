// A warp's matrix products on tensor cores, from compute capability 8.0. Elsewhere shuffles give
// the same results, slowly.
//
// A lane is member t of quad g. In a product of 16 rows by 8 columns, each with 8 words, it holds
// two words each of the rows g and g + 8 and of the column g. It gets those rows' results for the
// columns 2t and 2t + 1.
#pragma once

#include "plcuda_ml/device.h"

namespace plcuda_ml {

inline constexpr unsigned quad_lanes = 4;

__device__ inline unsigned own_quad() { return own_lane() / quad_lanes; }
__device__ inline unsigned place_in_quad() { return own_lane() % quad_lanes; }

// Two bfloat16 in a word, rounded to nearest. Each is off by at most this share of itself.
inline constexpr double bfloat_error = 0x1p-8;

__host__ __device__ inline uint32_t bfloat_pair(float low, float high) {
#ifdef PLCUDA_ML_FROM_AMPERE
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  const auto rounded = [](float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return std::isnan(value) ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  };
  return rounded(low) | rounded(high) << 16;
#endif
}

__host__ __device__ inline float2 floats_of(uint32_t pair) {
  const uint32_t bits[] = {pair << 16, pair & 0xFFFF0000};
  float2 values;
  memcpy(&values, bits, sizeof values);
  return values;
}

// Tensor cores cut off sums where others round them. Over so many terms, that loses at most this
// share of the sum of their magnitudes.
__host__ __device__ constexpr double summing_error(size_t terms) {
  return static_cast<double>(terms + 16) * 0x1p-22;
}

// A lane's share of a row or a column has 8 bytes.
template <class Sum, class Share, class Product>
__device__ void multiply_by_shuffles(Sum (&sums)[4], Share upper, Share lower, Share column,
                                     Product product) {
  const auto share_of = [](Share share, unsigned quad, unsigned place) {
    uint64_t bits = 0;
    memcpy(&bits, &share, sizeof bits);
    bits = __shfl_sync(all_lanes, bits, quad * quad_lanes + place);
    memcpy(&share, &bits, sizeof bits);
    return share;
  };
  for (unsigned place = 0; place < quad_lanes; ++place) {
    const Share rows[] = {share_of(upper, own_quad(), place), share_of(lower, own_quad(), place)};
    const Share columns[] = {share_of(column, 2 * place_in_quad(), place),
                             share_of(column, 2 * place_in_quad() + 1, place)};
    for (unsigned i = 0; i < 4; ++i) {
      sums[i] += product(rows[i / 2], columns[i % 2]);
    }
  }
}

// Adds the dot products of words of bfloat16.
__device__ inline void multiply(float (&sums)[4], uint2 upper, uint2 lower, uint2 column) {
#ifdef PLCUDA_ML_FROM_AMPERE
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(column.x), "r"(column.y));
#else
  multiply_by_shuffles(sums, upper, lower, column, [](uint2 a, uint2 b) {
    const auto dot = [](float2 x, float2 y) { return x.x * y.x + x.y * y.y; };
    return dot(floats_of(a.x), floats_of(b.x)) + dot(floats_of(a.y), floats_of(b.y));
  });
#endif
}

// Adds the counts of the bits that are set in both.
__device__ inline void multiply(int (&sums)[4], uint2 upper, uint2 lower, uint2 column) {
#ifdef PLCUDA_ML_FROM_AMPERE
  asm("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(column.x), "r"(column.y));
#else
  multiply_by_shuffles(sums, upper, lower, column,
                       [](uint2 a, uint2 b) { return __popc(a.x & b.x) + __popc(a.y & b.y); });
#endif
}

// The same with 4 doubles, of which a lane holds element t. Hopper has half the speed with the
// products of 8 rows that the others have.
__device__ inline void multiply(double (&sums)[4], double upper, double lower, double column) {
#if defined(PLCUDA_ML_FROM_AMPERE) && __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
      "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(upper), "d"(lower), "d"(column));
#elif defined(PLCUDA_ML_FROM_AMPERE)
#pragma unroll
  for (unsigned i = 0; i < 4; i += 2) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sums[i]), "+d"(sums[i + 1])
        : "d"(i == 0 ? upper : lower), "d"(column));
  }
#else
  multiply_by_shuffles(sums, upper, lower, column, [](double a, double b) { return a * b; });
#endif
}

}  // namespace plcuda_ml
