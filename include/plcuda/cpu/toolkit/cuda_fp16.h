// Stands in for the CUDA toolkit's header of this name: half-precision numbers.
//
// Arithmetic is done in double, which has so many more digits that rounding twice does no harm.
#pragma once

#include "plcuda/cpu/bits.h"
#include "plcuda/cpu/conversions.h"
#include "plcuda/cpu/maths.h"
#include "plcuda/cpu/vector_types.h"

namespace plcuda::cpu {

inline unsigned short encode_half(double x, rounding mode) {
  if (__builtin_isnan(x)) {
    return 0x7fff;
  }
  const int sign = __builtin_signbit(x) ? 0x8000 : 0;
  if (__builtin_isinf(x)) {
    return sign | 0x7c00;
  }
  if (fabs(x) > 65535) {
    x = copysign(65535.0, x);  // Rounds the same way, and has an exponent that fits.
  }
  const int exponent = max((__double2hiint(x) >> 20 & 0x7ff) - 1023, -14);
  const double scale = __hiloint2double((1023 + 10 - exponent) << 20, 0);
  const int significand = static_cast<int>(fabs(to_whole(x * scale, mode)));
  // The leading bit, and any carry out of it, adds to the exponent.
  return sign | (((exponent + 14) << 10) + significand);
}

inline float decode_half(unsigned short bits) {
  const int magnitude = bits & 0x7fff;
  if (magnitude > 0x7c00) {
    return __int_as_float(0x7fffffff);
  }
  const float value = magnitude == 0x7c00 ? INFINITY
                      : magnitude < 0x400 ? static_cast<float>(magnitude) * 0x1p-24F
                                          : __int_as_float((magnitude << 13) + ((127 - 15) << 23));
  return magnitude == bits ? value : -value;
}

}  // namespace plcuda::cpu

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
struct __half_raw {
  unsigned short x;
};

struct alignas(4) __half2_raw {
  unsigned short x, y;
};

struct __half {
  __half() = default;
  constexpr __half(__half_raw raw) : bits_(raw.x) {}
  __half(double x) : bits_(plcuda::cpu::encode_half(x, plcuda::cpu::rounding::rn)) {}
  __half(float x) : __half(double{x}) {}

  constexpr operator __half_raw() const { return {bits_}; }
  operator __half_raw() const volatile { return {bits_}; }
  operator float() const { return plcuda::cpu::decode_half(bits_); }
  constexpr operator bool() const { return (bits_ & 0x7fff) != 0; }

  // Lets a volatile half, as in a warp's reduction, be assigned to. As a template it loses to the
  // copy assignment wherever that applies.
  template <class = void>
  void operator=(__half_raw raw) volatile {  // NOLINT(misc-unconventional-assign-operator)
    bits_ = raw.x;
  }

#define PLCUDA_HALF_INTEGER(T)                                                      \
  __half(T x) : __half(static_cast<double>(x)) {}                                   \
  operator T() const {                                                              \
    return plcuda::cpu::to_integer<T>(operator float(), plcuda::cpu::rounding::rz); \
  }
  PLCUDA_HALF_INTEGER(char)
  PLCUDA_HALF_INTEGER(signed char)
  PLCUDA_HALF_INTEGER(unsigned char)
  PLCUDA_HALF_INTEGER(short)
  PLCUDA_HALF_INTEGER(unsigned short)
  PLCUDA_HALF_INTEGER(int)
  PLCUDA_HALF_INTEGER(unsigned)
  PLCUDA_HALF_INTEGER(long)
  PLCUDA_HALF_INTEGER(unsigned long)
  PLCUDA_HALF_INTEGER(long long)
  PLCUDA_HALF_INTEGER(unsigned long long)
#undef PLCUDA_HALF_INTEGER

 private:
  unsigned short bits_;
};

struct alignas(4) __half2 {
  __half x, y;

  __half2() = default;
  constexpr __half2(__half low, __half high) : x(low), y(high) {}
  constexpr __half2(__half2_raw raw) : x(__half_raw{raw.x}), y(__half_raw{raw.y}) {}
  constexpr operator __half2_raw() const { return __builtin_bit_cast(__half2_raw, *this); }
};

using half = __half;
using half2 = __half2;
using nv_half = __half;
using nv_half2 = __half2;
using __nv_half = __half;
using __nv_half2 = __half2;

inline unsigned short __half_as_ushort(__half h) { return __builtin_bit_cast(unsigned short, h); }
inline short __half_as_short(__half h) { return __builtin_bit_cast(short, h); }
inline __half __ushort_as_half(unsigned short bits) { return __half_raw{bits}; }
inline __half __short_as_half(short bits) { return __ushort_as_half(bits); }

#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(1)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)

inline float __half2float(__half h) { return h; }
inline __half __float2half(float x) { return x; }
inline __half __double2half(double x) { return x; }
inline signed char __half2char_rz(__half h) { return h; }
inline unsigned char __half2uchar_rz(__half h) { return h; }

// An integer that a double cannot hold is far beyond the largest half anyway.
#define PLCUDA_TO_HALF(name, T, mode)                                                   \
  inline __half __##name##2half_##mode(T x) {                                           \
    return __half_raw{                                                                  \
        plcuda::cpu::encode_half(static_cast<double>(x), plcuda::cpu::rounding::mode)}; \
  }
#define PLCUDA_BOTH_WAYS(name, T, mode)                                              \
  PLCUDA_TO_HALF(name, T, mode)                                                      \
  inline T __half2##name##_##mode(__half h) {                                        \
    return plcuda::cpu::to_integer<T>(__half2float(h), plcuda::cpu::rounding::mode); \
  }
#define PLCUDA_HALF_CONVERSIONS(mode)            \
  PLCUDA_TO_HALF(float, float, mode)             \
  PLCUDA_BOTH_WAYS(short, short, mode)           \
  PLCUDA_BOTH_WAYS(ushort, unsigned short, mode) \
  PLCUDA_BOTH_WAYS(int, int, mode)               \
  PLCUDA_BOTH_WAYS(uint, unsigned, mode)         \
  PLCUDA_BOTH_WAYS(ll, long long, mode)          \
  PLCUDA_BOTH_WAYS(ull, unsigned long long, mode)
PLCUDA_HALF_CONVERSIONS(rn)
PLCUDA_HALF_CONVERSIONS(rz)
PLCUDA_HALF_CONVERSIONS(ru)
PLCUDA_HALF_CONVERSIONS(rd)
#undef PLCUDA_HALF_CONVERSIONS
#undef PLCUDA_BOTH_WAYS
#undef PLCUDA_TO_HALF

inline __half2 make_half2(__half low, __half high) { return {low, high}; }
inline __half2 __halves2half2(__half low, __half high) { return {low, high}; }
inline __half2 __half2half2(__half h) { return {h, h}; }
inline __half2 __floats2half2_rn(float low, float high) { return {low, high}; }
inline __half2 __float2half2_rn(float x) { return {x, x}; }
inline __half2 __float22half2_rn(float2 v) { return {v.x, v.y}; }
inline float2 __half22float2(__half2 v) { return {v.x, v.y}; }
inline float __low2float(__half2 v) { return v.x; }
inline float __high2float(__half2 v) { return v.y; }
inline __half __low2half(__half2 v) { return v.x; }
inline __half __high2half(__half2 v) { return v.y; }
inline __half2 __low2half2(__half2 v) { return {v.x, v.x}; }
inline __half2 __high2half2(__half2 v) { return {v.y, v.y}; }
inline __half2 __lowhigh2highlow(__half2 v) { return {v.y, v.x}; }
inline __half2 __lows2half2(__half2 a, __half2 b) { return {a.x, b.x}; }
inline __half2 __highs2half2(__half2 a, __half2 b) { return {a.y, b.y}; }

inline bool __hisnan(__half h) { return (__half_as_ushort(h) & 0x7fff) > 0x7c00; }
inline int __hisinf(__half h) { return __builtin_isinf_sign(__half2float(h)); }

// Each defines a function of halves, as an expression in the doubles x, y and z, and the function
// that applies it to both halves of a pair.
#define PLCUDA_UNARY(name, pair_name, expression) \
  inline __half name(__half a) {                  \
    const double x = __half2float(a);             \
    return expression;                            \
  }                                               \
  inline __half2 pair_name(__half2 a) { return {name(a.x), name(a.y)}; }
#define PLCUDA_BINARY(name, pair_name, expression) \
  inline __half name(__half a, __half b) {         \
    const double x = __half2float(a);              \
    const double y = __half2float(b);              \
    return expression;                             \
  }                                                \
  inline __half2 pair_name(__half2 a, __half2 b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define PLCUDA_TERNARY(name, pair_name, expression)           \
  inline __half name(__half a, __half b, __half c) {          \
    const double x = __half2float(a);                         \
    const double y = __half2float(b);                         \
    const double z = __half2float(c);                         \
    return expression;                                        \
  }                                                           \
  inline __half2 pair_name(__half2 a, __half2 b, __half2 c) { \
    return {name(a.x, b.x, c.x), name(a.y, b.y, c.y)};        \
  }

PLCUDA_UNARY(__hneg, __hneg2, -x)
PLCUDA_UNARY(__habs, __habs2, fabs(x))
PLCUDA_UNARY(hceil, h2ceil, ceil(x))
PLCUDA_UNARY(hfloor, h2floor, floor(x))
PLCUDA_UNARY(htrunc, h2trunc, trunc(x))
PLCUDA_UNARY(hrint, h2rint, rint(x))
PLCUDA_UNARY(hrcp, h2rcp, 1 / x)
PLCUDA_UNARY(hsqrt, h2sqrt, sqrt(x))
PLCUDA_UNARY(hrsqrt, h2rsqrt, rsqrt(x))
PLCUDA_UNARY(hexp, h2exp, exp(x))
PLCUDA_UNARY(hexp2, h2exp2, exp2(x))
PLCUDA_UNARY(hexp10, h2exp10, exp10(x))
PLCUDA_UNARY(hlog, h2log, log(x))
PLCUDA_UNARY(hlog2, h2log2, log2(x))
PLCUDA_UNARY(hlog10, h2log10, log10(x))
PLCUDA_UNARY(hsin, h2sin, sin(x))
PLCUDA_UNARY(hcos, h2cos, cos(x))
PLCUDA_UNARY(htanh, h2tanh, tanh(x))
PLCUDA_BINARY(__hadd, __hadd2, x + y)
PLCUDA_BINARY(__hsub, __hsub2, x - y)
PLCUDA_BINARY(__hmul, __hmul2, (x * y))
PLCUDA_BINARY(__hdiv, __h2div, x / y)
PLCUDA_BINARY(__hadd_rn, __hadd2_rn, x + y)
PLCUDA_BINARY(__hsub_rn, __hsub2_rn, x - y)
PLCUDA_BINARY(__hmul_rn, __hmul2_rn, (x * y))
PLCUDA_BINARY(__hadd_sat, __hadd2_sat, __saturatef(__half(x + y)))
PLCUDA_BINARY(__hsub_sat, __hsub2_sat, __saturatef(__half(x - y)))
PLCUDA_BINARY(__hmul_sat, __hmul2_sat, __saturatef(__half((x * y))))
PLCUDA_BINARY(__hmin, __hmin2, min(x, y))
PLCUDA_BINARY(__hmax, __hmax2, max(x, y))
PLCUDA_BINARY(__hmin_nan, __hmin2_nan, isunordered(x, y) ? NAN : min(x, y))
PLCUDA_BINARY(__hmax_nan, __hmax2_nan, isunordered(x, y) ? NAN : max(x, y))
PLCUDA_TERNARY(__hfma, __hfma2, (x * y + z))
PLCUDA_TERNARY(__hfma_sat, __hfma2_sat, __saturatef(__half((x * y + z))))
PLCUDA_TERNARY(__hfma_relu, __hfma2_relu, __hmax_nan((x * y + z), 0))

#undef PLCUDA_TERNARY
#undef PLCUDA_BINARY
#undef PLCUDA_UNARY

inline __half2 __hisnan2(__half2 v) { return {__hisnan(v.x), __hisnan(v.y)}; }

// A pair is compared to give 1 or 0 in each half, a mask, or whether both comparisons hold.
#define PLCUDA_COMPARISON(name, expression)                                             \
  inline bool __h##name(__half a, __half b) {                                           \
    const float x = a;                                                                  \
    const float y = b;                                                                  \
    return expression;                                                                  \
  }                                                                                     \
  inline __half2 __h##name##2(__half2 a, __half2 b) {                                   \
    return {__h##name(a.x, b.x), __h##name(a.y, b.y)};                                  \
  }                                                                                     \
  inline unsigned __h##name##2_mask(__half2 a, __half2 b) {                             \
    return (__h##name(a.x, b.x) ? 0xffff : 0) | (__h##name(a.y, b.y) ? 0xffff0000 : 0); \
  }                                                                                     \
  inline bool __hb##name##2(__half2 a, __half2 b) {                                     \
    return __h##name(a.x, b.x) && __h##name(a.y, b.y);                                  \
  }
// With a NaN the plain form is false, and the one that ends in u is true.
#define PLCUDA_COMPARISONS(name, op, operator_name)                                              \
  PLCUDA_COMPARISON(name, !isunordered(x, y) && x op y)                                          \
  PLCUDA_COMPARISON(name##u, isunordered(x, y) || x op y)                                        \
  inline bool operator op(const __half& a, const __half& b) { return __h##operator_name(a, b); } \
  inline bool operator op(const __half2& a, const __half2& b) {                                  \
    return __hb##operator_name##2(a, b);                                                         \
  }
PLCUDA_COMPARISONS(eq, ==, eq)
PLCUDA_COMPARISONS(ne, !=, neu)
PLCUDA_COMPARISONS(lt, <, lt)
PLCUDA_COMPARISONS(le, <=, le)
PLCUDA_COMPARISONS(gt, >, gt)
PLCUDA_COMPARISONS(ge, >=, ge)
#undef PLCUDA_COMPARISONS
#undef PLCUDA_COMPARISON

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and operators.
#define PLCUDA_OPERATOR(T, op, function)                                  \
  inline T operator op(const T& a, const T& b) { return function(a, b); } \
  inline T& operator op##=(T& a, const T& b) { return a = function(a, b); }
#define PLCUDA_OPERATORS(T, add, subtract, multiply, divide, negate, one) \
  PLCUDA_OPERATOR(T, +, add)                                              \
  PLCUDA_OPERATOR(T, -, subtract)                                         \
  PLCUDA_OPERATOR(T, *, multiply)                                         \
  PLCUDA_OPERATOR(T, /, divide)                                           \
  inline T operator+(const T& a) { return a; }                            \
  inline T operator-(const T& a) { return negate(a); }                    \
  inline T& operator++(T& a) { return a += one; }                         \
  inline T& operator--(T& a) { return a -= one; }                         \
  inline T operator++(T& a, int) {                                        \
    const T before = a;                                                   \
    ++a;                                                                  \
    return before;                                                        \
  }                                                                       \
  inline T operator--(T& a, int) {                                        \
    const T before = a;                                                   \
    --a;                                                                  \
    return before;                                                        \
  }
// NOLINTEND(bugprone-macro-parentheses)
PLCUDA_OPERATORS(__half, __hadd, __hsub, __hmul, __hdiv, __hneg, __half(1))
PLCUDA_OPERATORS(__half2, __hadd2, __hsub2, __hmul2, __h2div, __hneg2, __half2(1, 1))
#undef PLCUDA_OPERATORS
#undef PLCUDA_OPERATOR
// NOLINTEND(bugprone-reserved-identifier)
