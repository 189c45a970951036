// PostgreSQL's operators and functions. Each sets `fails` where PostgreSQL would raise an error.
// They are also called with whatever stands in a NULL's place, so none may trap. The common
// ones join their tests with & and |, which takes a GPU fewer instructions than stopping early.
#pragma once

#include "plcuda/row/values.h"

namespace plcuda::query::operations {

using row::is_floating;
using row::lowest;

// Comparisons.

template <class T>
__forceinline__ bool is_nan(T x) {
  if constexpr (is_floating<T>) {
    return isnan(x);
  }
  return false;
}

template <class T>
__forceinline__ bool eq(bool& /*fails*/, T a, T b) {
  return (a == b) | (is_nan(a) & is_nan(b));
}
template <class T>
__forceinline__ bool ne(bool& fails, T a, T b) {
  return !eq(fails, a, b);
}
template <class T>
__forceinline__ bool le(bool& /*fails*/, T a, T b) {
  return (a <= b) | is_nan(b);
}
template <class T>
__forceinline__ bool ge(bool& fails, T a, T b) {
  return le(fails, b, a);
}
template <class T>
__forceinline__ bool lt(bool& fails, T a, T b) {
  return !le(fails, b, a);
}
template <class T>
__forceinline__ bool gt(bool& fails, T a, T b) {
  return !le(fails, a, b);
}

// Arithmetic.

template <class T>
__forceinline__ bool overflows(T result, T a, T b) {
  return isinf(result) & !isinf(a) & !isinf(b);
}

template <class T>
__forceinline__ T narrowed(bool& fails, int64_t wide) {
  fails = wide != static_cast<T>(wide);
  return static_cast<T>(wide);
}

template <class T>
__forceinline__ T add(bool& fails, T a, T b) {
  if constexpr (is_floating<T>) {
    fails = overflows(a + b, a, b);
    return a + b;
  } else {
    const auto sum = static_cast<T>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
    fails = ((a ^ sum) & (b ^ sum)) < 0;
    return sum;
  }
}

template <class T>
__forceinline__ T subtract(bool& fails, T a, T b) {
  if constexpr (is_floating<T>) {
    fails = overflows(a - b, a, b);
    return a - b;
  } else {
    const auto difference = static_cast<T>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
    fails = ((a ^ b) & (a ^ difference)) < 0;
    return difference;
  }
}

template <class T>
__forceinline__ T multiply(bool& fails, T a, T b) {
  if constexpr (is_floating<T>) {
    const T product = a * b;
    fails = overflows(product, a, b) | ((product == 0) & (a != 0) & (b != 0));
    return product;
  } else if constexpr (sizeof(T) < sizeof(int64_t)) {
    return narrowed<T>(fails, int64_t{a} * b);
  } else {
    const auto low = static_cast<T>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
    fails = __mul64hi(a, b) != low >> 63;
    return low;
  }
}

template <class T>
__forceinline__ T negate(bool& fails, T x) {
  if constexpr (is_floating<T>) {
    return -x;
  } else {
    return subtract<T>(fails, 0, x);
  }
}

template <class T>
__forceinline__ T divide(bool& fails, T a, T b) {
  if constexpr (is_floating<T>) {
    const T quotient = a / b;
    fails = ((b == 0) & !isnan(a)) | (isinf(quotient) & !isinf(a)) |
            ((quotient == 0) & (a != 0) & !isinf(b));
    return quotient;
  } else {
    fails = b == 0 || (b == -1 && a == lowest<T>);
    return fails ? T() : static_cast<T>(a / b);
  }
}

template <class T>
__forceinline__ T modulo(bool& fails, T a, T b) {
  fails = b == 0;
  return b == 0 || b == -1 ? T() : static_cast<T>(a % b);
}

template <class T>
__forceinline__ T absolute(bool& fails, T x) {
  if constexpr (is_floating<T>) {
    return fabs(x);
  } else {
    return x < 0 ? negate(fails, x) : x;
  }
}

template <class T>
__forceinline__ T identity(bool& /*fails*/, T x) {
  return x;
}
template <class T>
__forceinline__ T bit_and(bool& /*fails*/, T a, T b) {
  return a & b;
}
template <class T>
__forceinline__ T bit_or(bool& /*fails*/, T a, T b) {
  return a | b;
}
template <class T>
__forceinline__ T bit_xor(bool& /*fails*/, T a, T b) {
  return a ^ b;
}
template <class T>
__forceinline__ T bit_not(bool& /*fails*/, T x) {
  return static_cast<T>(~x);
}

// Casts.

template <class To, class From>
__forceinline__ To cast(bool& fails, From x) {
  if constexpr (is_floating<To> && is_floating<From> && sizeof(To) < sizeof(From)) {
    const auto result = static_cast<To>(x);
    fails = (isinf(result) && !isinf(x)) || (result == 0 && x != 0);
    return result;
  } else if constexpr (is_floating<To> || sizeof(To) == sizeof(bool)) {
    return static_cast<To>(x);
  } else if constexpr (is_floating<From>) {
    fails = !row::fits<To>(rint(x));
    return fails ? To() : static_cast<To>(rint(x));
  } else {
    return narrowed<To>(fails, x);
  }
}

// Maths.

// `x` is the argument.
#define PLCUDA_QUERY_MATHS(name, result, is_outside_domain) \
  __forceinline__ double name(bool& fails, double x) {      \
    fails = is_outside_domain;                              \
    return result;                                          \
  }

PLCUDA_QUERY_MATHS(dround, rint(x), false)
PLCUDA_QUERY_MATHS(dceil, ceil(x), false)
PLCUDA_QUERY_MATHS(dfloor, floor(x), false)
PLCUDA_QUERY_MATHS(dtrunc, trunc(x), false)
PLCUDA_QUERY_MATHS(dsign, (x > 0) - (x < 0), false)
PLCUDA_QUERY_MATHS(dsqrt, sqrt(x), x < 0)
PLCUDA_QUERY_MATHS(dcbrt, cbrt(x), false)
PLCUDA_QUERY_MATHS(dlog1, log(x), x <= 0)
PLCUDA_QUERY_MATHS(dlog10, log10(x), x <= 0)
PLCUDA_QUERY_MATHS(dsin, sin(x), isinf(x))
PLCUDA_QUERY_MATHS(dcos, cos(x), isinf(x))
PLCUDA_QUERY_MATHS(dtan, tan(x), isinf(x))
PLCUDA_QUERY_MATHS(dcot, 1 / tan(x), isinf(x))
PLCUDA_QUERY_MATHS(dasin, asin(x), fabs(x) > 1)
PLCUDA_QUERY_MATHS(dacos, acos(x), fabs(x) > 1)
PLCUDA_QUERY_MATHS(datan, atan(x), false)
PLCUDA_QUERY_MATHS(dsinh, sinh(x), false)
PLCUDA_QUERY_MATHS(dcosh, cosh(x), false)
PLCUDA_QUERY_MATHS(dtanh, tanh(x), false)
PLCUDA_QUERY_MATHS(dasinh, asinh(x), false)
PLCUDA_QUERY_MATHS(dacosh, acosh(x), x < 1)
PLCUDA_QUERY_MATHS(datanh, atanh(x), fabs(x) > 1)
#undef PLCUDA_QUERY_MATHS

__forceinline__ double datan2(bool& /*fails*/, double y, double x) { return atan2(y, x); }

// Two libraries can differ on whether a result this near the end of the range is past it.
__forceinline__ bool is_near_an_end(double result) {
  return !(fabs(result) > 0x1p-1072 && fabs(result) < 0x1.ffffffffffff0p1023);
}

__forceinline__ double dexp(bool& fails, double x) {
  const double result = exp(x);
  fails = isfinite(x) && is_near_an_end(result);
  return result;
}

__forceinline__ double dpow(bool& fails, double x, double y) {
  const double result = pow(x, y);
  fails = (x == 0 && y < 0) || (x < 0 && !isnan(y) && floor(y) != y) ||
          (isfinite(x) && isfinite(y) && x != 0 && is_near_an_end(result));
  return result;
}

inline constexpr double radians_in_degree = 0.0174532925199432957692;

__forceinline__ double degrees(bool& fails, double x) {
  return divide(fails, x, radians_in_degree);
}
__forceinline__ double radians(bool& fails, double x) {
  return multiply(fails, x, radians_in_degree);
}

}  // namespace plcuda::query::operations
