// CUDA's integer intrinsics, and those that read a value's bits as another type.
#pragma once

#include "plcuda/cpu/vector_types.h"

namespace plcuda::cpu {

constexpr unsigned long long join_words(unsigned high, unsigned low) {
  return static_cast<unsigned long long>(high) << 32 | low;
}

constexpr unsigned sign_extend_24(int x) {
  return static_cast<int>(static_cast<unsigned>(x) << 8) >> 8;
}

}  // namespace plcuda::cpu

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }

inline unsigned long long __brevll(unsigned long long x) {
  x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
  x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
  x = (x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f);
  return __builtin_bswap64(x);
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selectors) {
  const unsigned long long bytes = plcuda::cpu::join_words(y, x);
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) {
    result |= (bytes >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
  }
  return result;
}

// The position of the offset-th set bit, counting up or down from the bit at base inclusive.
inline unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) {
    return base < 32 && (mask >> base & 1) != 0 ? base : ~0U;
  }
  const int step = offset > 0 ? 1 : -1;
  for (unsigned position = base; position < 32; position += step) {
    if ((mask >> position & 1) != 0 && (offset -= step) == 0) {
      return position;
    }
  }
  return ~0U;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return plcuda::cpu::join_words(high, low) << (shift < 32 ? shift : 32) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return plcuda::cpu::join_words(high, low) >> (shift < 32 ? shift : 32);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift & 31);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift & 31);
}

inline int __mul24(int x, int y) {
  return static_cast<int>(plcuda::cpu::sign_extend_24(x) * plcuda::cpu::sign_extend_24(y));
}
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
inline int __mulhi(int x, int y) { return static_cast<int>(1LL * x * y >> 32); }
inline unsigned __umulhi(unsigned x, unsigned y) { return 1ULL * x * y >> 32; }
inline long long __mul64hi(long long x, long long y) {
  return static_cast<long long>(static_cast<__int128_t>(x) * y >> 64);
}
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return static_cast<__uint128_t>(x) * y >> 64;
}

inline unsigned __sad(int x, int y, unsigned z) { return x > y ? z + x - y : z + y - x; }
inline unsigned __usad(unsigned x, unsigned y, unsigned z) { return x > y ? z + x - y : z + y - x; }

inline int __hadd(int x, int y) { return static_cast<int>((0LL + x + y) >> 1); }
inline int __rhadd(int x, int y) { return static_cast<int>((1LL + x + y) >> 1); }
inline unsigned __uhadd(unsigned x, unsigned y) { return (0ULL + x + y) >> 1; }
inline unsigned __urhadd(unsigned x, unsigned y) { return (1ULL + x + y) >> 1; }

// The sums are taken in 64 bits so that they wrap, as on a GPU, rather than overflow.
#define PLCUDA_DOT_PRODUCTS(T, Bytes, Shorts)                                                     \
  inline T __dp4a(Bytes a, Bytes b, T c) {                                                        \
    return static_cast<T>(1LL * a.x * b.x + 1LL * a.y * b.y + 1LL * a.z * b.z + 1LL * a.w * b.w + \
                          c);                                                                     \
  }                                                                                               \
  inline T __dp2a_lo(Shorts a, Bytes b, T c) {                                                    \
    return static_cast<T>(1LL * a.x * b.x + 1LL * a.y * b.y + c);                                 \
  }                                                                                               \
  inline T __dp2a_hi(Shorts a, Bytes b, T c) {                                                    \
    return static_cast<T>(1LL * a.x * b.z + 1LL * a.y * b.w + c);                                 \
  }                                                                                               \
  inline T __dp4a(T a, T b, T c) {                                                                \
    return __dp4a(__builtin_bit_cast(Bytes, a), __builtin_bit_cast(Bytes, b), c);                 \
  }                                                                                               \
  inline T __dp2a_lo(T a, T b, T c) {                                                             \
    return __dp2a_lo(__builtin_bit_cast(Shorts, a), __builtin_bit_cast(Bytes, b), c);             \
  }                                                                                               \
  inline T __dp2a_hi(T a, T b, T c) {                                                             \
    return __dp2a_hi(__builtin_bit_cast(Shorts, a), __builtin_bit_cast(Bytes, b), c);             \
  }
PLCUDA_DOT_PRODUCTS(int, char4, short2)
PLCUDA_DOT_PRODUCTS(unsigned, uchar4, ushort2)
#undef PLCUDA_DOT_PRODUCTS

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __double2hiint(double x) { return static_cast<int>(__double_as_longlong(x) >> 32); }
inline int __double2loint(double x) { return static_cast<int>(__double_as_longlong(x)); }
inline double __hiloint2double(int high, int low) {
  return __builtin_bit_cast(double, plcuda::cpu::join_words(high, low));
}
// NOLINTEND(bugprone-reserved-identifier)
