// What <cmath> has and NVRTC lacks: maths on integers and on mixed types is done in double.
#pragma once

namespace plcuda::row {

template <class T>
concept Integer = requires(T x) {
  x % 2;
};

template <class A, class B>
inline constexpr bool need_promotion = true;
template <>
inline constexpr bool need_promotion<float, float> = false;
template <>
inline constexpr bool need_promotion<double, double> = false;

}  // namespace plcuda::row

#define PLCUDA_UNARY(name)          \
  template <plcuda::row::Integer T> \
  auto name(T x) {                  \
    return name(double(x));         \
  }
#define PLCUDA_BINARY(name)                                        \
  template <class A, class B>                                      \
  auto name(A x, B y) requires plcuda::row::need_promotion<A, B> { \
    return name(double(x), double(y));                             \
  }

// clang-format off
PLCUDA_UNARY(acos) PLCUDA_UNARY(acosh) PLCUDA_UNARY(asin) PLCUDA_UNARY(asinh) PLCUDA_UNARY(atan)
PLCUDA_UNARY(atanh) PLCUDA_UNARY(cbrt) PLCUDA_UNARY(ceil) PLCUDA_UNARY(cos) PLCUDA_UNARY(cosh)
PLCUDA_UNARY(erf) PLCUDA_UNARY(erfc) PLCUDA_UNARY(exp) PLCUDA_UNARY(exp2) PLCUDA_UNARY(expm1)
PLCUDA_UNARY(fabs) PLCUDA_UNARY(floor) PLCUDA_UNARY(ilogb) PLCUDA_UNARY(isfinite)
PLCUDA_UNARY(isinf) PLCUDA_UNARY(isnan) PLCUDA_UNARY(lgamma) PLCUDA_UNARY(llrint)
PLCUDA_UNARY(llround) PLCUDA_UNARY(log) PLCUDA_UNARY(log10) PLCUDA_UNARY(log1p) PLCUDA_UNARY(log2)
PLCUDA_UNARY(logb) PLCUDA_UNARY(lrint) PLCUDA_UNARY(lround) PLCUDA_UNARY(nearbyint)
PLCUDA_UNARY(rint) PLCUDA_UNARY(round) PLCUDA_UNARY(signbit) PLCUDA_UNARY(sin) PLCUDA_UNARY(sinh)
PLCUDA_UNARY(sqrt) PLCUDA_UNARY(tan) PLCUDA_UNARY(tanh) PLCUDA_UNARY(tgamma) PLCUDA_UNARY(trunc)

PLCUDA_BINARY(atan2) PLCUDA_BINARY(copysign) PLCUDA_BINARY(fdim) PLCUDA_BINARY(fmax)
PLCUDA_BINARY(fmin) PLCUDA_BINARY(fmod) PLCUDA_BINARY(hypot) PLCUDA_BINARY(nextafter)
PLCUDA_BINARY(remainder)
    // clang-format on

    // NVRTC's own pow(float, int) would win over a template, so macros.h gives this one its name.
    inline float plcuda_pow(float x, float y) {
  return pow(x, y);
}
inline double plcuda_pow(double x, double y) { return pow(x, y); }
PLCUDA_BINARY(plcuda_pow)

#undef PLCUDA_UNARY
#undef PLCUDA_BINARY

template <class A, class B, class C>
double fma(A x, B y,
           C z) requires(plcuda::row::need_promotion<A, B> || plcuda::row::need_promotion<B, C>) {
  return fma(double(x), double(y), double(z));
}

template <plcuda::row::Integer T>
double ldexp(T x, int exponent) {
  return ldexp(double(x), exponent);
}

template <plcuda::row::Integer T>
double scalbn(T x, int exponent) {
  return scalbn(double(x), exponent);
}

template <plcuda::row::Integer T>
double frexp(T x, int* exponent) {
  return frexp(double(x), exponent);
}

namespace std {

template <class T>
constexpr const T& min(const T& a, const T& b) {
  return b < a ? b : a;
}

template <class T>
constexpr const T& max(const T& a, const T& b) {
  return a < b ? b : a;
}

}  // namespace std
