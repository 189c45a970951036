// What CUDA adds to <math.h>.
#pragma once

#include <math.h>  // NOLINT(modernize-deprecated-headers): programs expect C's names to be global.

#include "plcuda/cpu/conversions.h"

namespace plcuda::cpu {

// As on a GPU, a number wins over NaN and -0 is less than +0. fmin leaves the latter open.
template <class T>
T lesser(T x, T y) {
  return x < y || __builtin_isnan(y) || (x == y && __builtin_signbit(x)) ? x : y;
}

template <class T>
T greater(T x, T y) {
  return x > y || __builtin_isnan(y) || (x == y && __builtin_signbit(y)) ? x : y;
}

// The squares neither overflow nor underflow in `Wide`.
template <class Wide, class T>
Wide euclidean_length(int count, const T* coordinates) {
  Wide sum = 0;
  for (int i = 0; i < count; ++i) {
    const Wide x = coordinates[i];
    if (__builtin_isinf(x)) {
      return INFINITY;  // Even beside a NaN.
    }
    sum += x * x;
  }
  return sqrt(sum);
}

// sin(pi x) for |x| <= 1/2.
inline double reduced_sinpi(double x) {
  return fabs(x) <= 0.25 ? sin(M_PI * x) : copysign(cos(M_PI * (0.5 - fabs(x))), x);
}

inline double erf_slope(double x) { return M_2_SQRTPI * exp(-x * x); }

// exp(x^2) erfc(x).
inline double scaled_erfc(double x) {
  if (x < -27) {
    return INFINITY;
  }
  if (x < 26) {
    const double square = x * x;  // exp magnifies its rounding error, which fma recovers.
    return exp(square) * erfc(x) * (1 + fma(x, x, -square));
  }
  double series = 1;  // erfc is about to underflow, and the asymptotic series has become accurate.
  for (int odd = 15; odd > 0; odd -= 2) {
    series = 1 - odd * series / (2 * x * x);
  }
  return M_2_SQRTPI / 2 * series / x;
}

// Newton's method doubles the correct digits, so a step this small leaves none to gain.
inline bool is_last_step(double step, double x) { return !(fabs(step) > 1e-9 * fabs(x)); }

// The inverse of erf for |y| <= 1/2.
inline double central_erfinv(double y) {
  double x = y / M_2_SQRTPI * (1 + M_PI / 12 * y * y);
  if (fabs(y) < 1e-5) {
    return x;  // Already accurate, and among subnormals the steps might never settle.
  }
  double step = 0;
  do {
    step = (erf(x) - y) / erf_slope(x);
    x -= step;
  } while (!is_last_step(step, x));
  return x;
}

// The inverse of erfc for y <= 1/2. It solves for log(erfc(x)), which is concave and does not
// underflow.
inline double tail_erfcinv(double y) {
  if (y == 0) {
    return INFINITY;
  }
  const double goal = -log(y);
  double x = sqrt(goal - log(M_PI * goal) / 2);
  double step = 0;
  do {
    const double scaled = scaled_erfc(x);
    step = (goal - x * x + log(scaled)) * scaled / M_2_SQRTPI;
    x += step;
  } while (!is_last_step(step, x));
  return x;
}

// Holds the product of two doubles exactly, as a double does that of two floats.
#if __LDBL_MANT_DIG__ >= 113
using quadruple = long double;
#else
using quadruple = __float128;
#endif

// Keeps the compiler from merging the operations before and after it into one fma instruction.
template <class T>
T unfused(T x) {
#ifdef __FP_FAST_FMA
  const volatile T stored = x;
  return stored;
#else
  return x;
#endif
}

// Arithmetic in a given direction. `Wide` has over twice the digits of `T` and a far wider range.
template <class T, class Wide>
struct directed {
  static T add(T x, T y, rounding mode) {
    return mode == rounding::rn ? unfused(x) + unfused(y) : multiply_add(x, 1, y, mode);
  }

  static T multiply(T x, T y, rounding mode) {
    const T nearest = unfused(x * y);
    return redirect(nearest, sign_of_difference<Wide>(Wide{x} * y, nearest), mode);
  }

  // An inexact quotient is too far from every T to be rounded to one in `Wide`.
  static T divide(T x, T y, rounding mode) {
    const T nearest = x / y;
    return redirect(nearest, sign_of_difference<Wide>(Wide{x} / y, nearest), mode);
  }

  static T root(T x, rounding mode) {
    const T nearest = sqrt(x);
    return redirect(nearest, sign_of_difference<Wide>(x, Wide{nearest} * nearest), mode);
  }

  static T multiply_add(T x, T y, T z, rounding mode) {
    // Terms that cancel give -0 when rounding down, and +0 otherwise.
    const T nearest = mode == rounding::rd ? -unfused(fma(-x, y, -z)) : fma(x, y, z);
    const Wide product = Wide{x} * y;
    const Wide sum = product + z;
    if (sum != nearest) {
      return redirect(nearest, sign_of_difference<Wide>(sum, nearest), mode);
    }
    const Wide z_part = sum - product;  // Knuth's two-sum finds what even `sum` lost.
    const Wide lost = (product - (sum - z_part)) + (z - z_part);
    return redirect(nearest, sign_of_difference<Wide>(lost, 0), mode);
  }
};

using directed_float = directed<float, double>;
using directed_double = directed<double, quadruple>;

}  // namespace plcuda::cpu

// Plain overloads, as in CUDA: they win over std::min and std::max where both are visible.
#define PLCUDA_EXTREMES(Result, X, Y, min, max)                                                   \
  inline Result min(X x, Y y) { return static_cast<Result>(x) < static_cast<Result>(y) ? x : y; } \
  inline Result max(X x, Y y) { return static_cast<Result>(x) > static_cast<Result>(y) ? x : y; }
#define PLCUDA_INTEGER_EXTREMES(Signed, Unsigned)         \
  PLCUDA_EXTREMES(Signed, Signed, Signed, min, max)       \
  PLCUDA_EXTREMES(Unsigned, Unsigned, Unsigned, min, max) \
  PLCUDA_EXTREMES(Unsigned, Signed, Unsigned, min, max)   \
  PLCUDA_EXTREMES(Unsigned, Unsigned, Signed, min, max)
#define PLCUDA_FLOATING_EXTREMES(Result, X, Y)                              \
  inline Result min(X x, Y y) { return plcuda::cpu::lesser<Result>(x, y); } \
  inline Result max(X x, Y y) { return plcuda::cpu::greater<Result>(x, y); }

PLCUDA_INTEGER_EXTREMES(int, unsigned)
PLCUDA_INTEGER_EXTREMES(long, unsigned long)
PLCUDA_INTEGER_EXTREMES(long long, unsigned long long)
PLCUDA_EXTREMES(unsigned, unsigned, unsigned, umin, umax)
PLCUDA_EXTREMES(long long, long long, long long, llmin, llmax)
PLCUDA_EXTREMES(unsigned long long, unsigned long long, unsigned long long, ullmin, ullmax)
PLCUDA_FLOATING_EXTREMES(float, float, float)
PLCUDA_FLOATING_EXTREMES(double, double, double)
PLCUDA_FLOATING_EXTREMES(double, float, double)
PLCUDA_FLOATING_EXTREMES(double, double, float)

#undef PLCUDA_FLOATING_EXTREMES
#undef PLCUDA_INTEGER_EXTREMES
#undef PLCUDA_EXTREMES

// C23 took these names, and glibc has them from the versions below.
#if !defined(__GLIBC__) || __GLIBC__ * 100 + __GLIBC_MINOR__ < 241
inline double sinpi(double x) {
  const double turn = remainder(x, 2.0);  // Exact, unlike a product with pi.
  if (turn == 0 || fabs(turn) == 1) {
    return copysign(0.0, x);
  }
  return plcuda::cpu::reduced_sinpi(fabs(turn) <= 0.5 ? turn : copysign(1.0, turn) - turn);
}
inline double cospi(double x) {
  const double turn = fabs(remainder(x, 2.0));
  return turn <= 0.25 ? cos(M_PI * turn) : plcuda::cpu::reduced_sinpi(0.5 - turn);
}
inline float sinpif(float x) { return static_cast<float>(sinpi(double{x})); }
inline float cospif(float x) { return static_cast<float>(cospi(double{x})); }
#endif
#if !defined(__GLIBC__) || __GLIBC__ * 100 + __GLIBC_MINOR__ < 242
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
#endif

inline float sinpi(float x) { return sinpif(x); }
inline float cospi(float x) { return cospif(x); }
inline float rsqrt(float x) { return rsqrtf(x); }
inline float exp10(float x) { return exp10f(x); }
inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }

inline void sincospi(double x, double* sine, double* cosine) {
  *sine = sinpi(x);
  *cosine = cospi(x);
}
inline void sincospif(float x, float* sine, float* cosine) {
  *sine = sinpif(x);
  *cosine = cospif(x);
}
inline void sincospi(float x, float* sine, float* cosine) { sincospif(x, sine, cosine); }

inline double rcbrt(double x) { return 1 / cbrt(x); }

inline double erfcx(double x) { return plcuda::cpu::scaled_erfc(x); }

inline double erfinv(double y) {
  return fabs(y) <= 0.5 ? plcuda::cpu::central_erfinv(y)
                        : copysign(plcuda::cpu::tail_erfcinv(1 - fabs(y)), y);
}

inline double erfcinv(double y) { return y < 0.5 ? plcuda::cpu::tail_erfcinv(y) : erfinv(1 - y); }

inline double normcdf(double x) {
  if (fabs(x) > 40) {
    return x > 0 ? 1 : 0;
  }
  // The lower tail magnifies the rounding error of erfc's argument, so that is made up for.
  constexpr double root_half_error = -4.833646656726457e-17;  // sqrt(1/2) - M_SQRT1_2
  const double scaled = x * M_SQRT1_2;
  const double error = fma(x, M_SQRT1_2, -scaled) + x * root_half_error;
  return (erfc(-scaled) + error * plcuda::cpu::erf_slope(scaled)) / 2;
}

inline double normcdfinv(double p) { return p == 0.5 ? 0 : -M_SQRT2 * erfcinv(2 * p); }

#define PLCUDA_FLOAT_FORMS(name)                                                \
  inline float name##f(float x) { return static_cast<float>(name(double{x})); } \
  inline float name(float x) { return name##f(x); }
PLCUDA_FLOAT_FORMS(rcbrt)
PLCUDA_FLOAT_FORMS(erfcx)
PLCUDA_FLOAT_FORMS(erfinv)
PLCUDA_FLOAT_FORMS(erfcinv)
PLCUDA_FLOAT_FORMS(normcdf)
PLCUDA_FLOAT_FORMS(normcdfinv)
#undef PLCUDA_FLOAT_FORMS

#define PLCUDA_NORMS(T, Wide, f)                                              \
  inline T norm##f(int count, const T* p) {                                   \
    return static_cast<T>(plcuda::cpu::euclidean_length<Wide>(count, p));     \
  }                                                                           \
  inline T rnorm##f(int count, const T* p) {                                  \
    return static_cast<T>(1 / plcuda::cpu::euclidean_length<Wide>(count, p)); \
  }                                                                           \
  inline T norm4d##f(T x, T y, T z, T w) {                                    \
    const T p[] = {x, y, z, w};                                               \
    return norm##f(4, p);                                                     \
  }                                                                           \
  inline T rnorm4d##f(T x, T y, T z, T w) {                                   \
    const T p[] = {x, y, z, w};                                               \
    return rnorm##f(4, p);                                                    \
  }                                                                           \
  inline T norm3d##f(T x, T y, T z) { return norm4d##f(x, y, z, 0); }         \
  inline T rnorm3d##f(T x, T y, T z) { return rnorm4d##f(x, y, z, 0); }       \
  inline T rhypot##f(T x, T y) { return rnorm4d##f(x, y, 0, 0); }
PLCUDA_NORMS(float, double, f)
PLCUDA_NORMS(double, long double, )
#undef PLCUDA_NORMS

inline float fdividef(float x, float y) { return x / y; }

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
inline float __saturatef(float x) { return x >= 1 ? 1 : x > 0 ? x : 0; }

// A GPU multiplies by the reciprocal, and flushes that to zero where it is subnormal.
inline float __fdividef(float x, float y) {
  return fabsf(y) > 0x1p126F ? x * copysignf(0, y) : x / y;
}

// glibc declares these names for its own use but does not export them. The definitions match its
// declarations, and so complete them.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): its names are reserved ones.
inline float __expf(float x) noexcept { return expf(x); }
inline float __exp10f(float x) noexcept { return exp10f(x); }
inline float __logf(float x) noexcept { return logf(x); }
inline float __log2f(float x) noexcept { return log2f(x); }
inline float __log10f(float x) noexcept { return log10f(x); }
inline float __sinf(float x) noexcept { return sinf(x); }
inline float __cosf(float x) noexcept { return cosf(x); }
inline float __tanf(float x) noexcept { return tanf(x); }
inline float __tanhf(float x) noexcept { return tanhf(x); }
inline void __sincosf(float x, float* sine, float* cosine) noexcept { sincosf(x, sine, cosine); }
// A GPU's formula, which unlike powf gives NaN for any negative base.
inline float __powf(float x, float y) noexcept { return exp2f(y * log2f(x)); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// Rounding twice happens to do no harm for any float.
inline float __frsqrt_rn(float x) { return static_cast<float>(1 / sqrt(double{x})); }

#define PLCUDA_ARITHMETIC(T, prefix, fma, mode)                                           \
  inline T prefix##add_##mode(T x, T y) {                                                 \
    return plcuda::cpu::directed_##T::add(x, y, plcuda::cpu::rounding::mode);             \
  }                                                                                       \
  inline T prefix##sub_##mode(T x, T y) { return prefix##add_##mode(x, -y); }             \
  inline T prefix##mul_##mode(T x, T y) {                                                 \
    return plcuda::cpu::directed_##T::multiply(x, y, plcuda::cpu::rounding::mode);        \
  }                                                                                       \
  inline T prefix##div_##mode(T x, T y) {                                                 \
    return plcuda::cpu::directed_##T::divide(x, y, plcuda::cpu::rounding::mode);          \
  }                                                                                       \
  inline T prefix##rcp_##mode(T x) { return prefix##div_##mode(1, x); }                   \
  inline T prefix##sqrt_##mode(T x) {                                                     \
    return plcuda::cpu::directed_##T::root(x, plcuda::cpu::rounding::mode);               \
  }                                                                                       \
  inline T fma##_##mode(T x, T y, T z) {                                                  \
    return plcuda::cpu::directed_##T::multiply_add(x, y, z, plcuda::cpu::rounding::mode); \
  }
#define PLCUDA_ARITHMETICS(mode)              \
  PLCUDA_ARITHMETIC(float, __f, __fmaf, mode) \
  PLCUDA_ARITHMETIC(double, __d, __fma, mode)
PLCUDA_ARITHMETICS(rn)
PLCUDA_ARITHMETICS(rz)
PLCUDA_ARITHMETICS(ru)
PLCUDA_ARITHMETICS(rd)
#undef PLCUDA_ARITHMETICS
#undef PLCUDA_ARITHMETIC
// NOLINTEND(bugprone-reserved-identifier)
