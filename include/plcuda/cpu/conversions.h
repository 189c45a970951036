// CUDA's conversions between numeric types, in each of the four rounding directions.
//
// The processor's rounding mode is never changed: the compiler assumes that it is not. A directed
// result is the nearest one, moved by a step if that lies on the wrong side of the exact value.
#pragma once

namespace plcuda::cpu {

// Named after the suffixes of the intrinsics: nearest or even, toward zero, up and down.
enum class rounding { rn, rz, ru, rd };

inline float next_toward(float x, float goal) { return __builtin_nextafterf(x, goal); }
inline double next_toward(double x, double goal) { return __builtin_nextafter(x, goal); }

// 0 where either is NaN.
template <class T>
int sign_of_difference(T x, T y) {
  return x > y ? 1 : x < y ? -1 : 0;
}

// `side` is the sign of the exact value less `nearest`.
template <class T>
T redirect(T nearest, int side, rounding mode) {
  const bool up = mode == rounding::ru || (mode == rounding::rz && nearest < 0);
  const bool down = mode == rounding::rd || (mode == rounding::rz && nearest > 0);
  if ((up && side > 0) || (down && side < 0)) {
    return next_toward(nearest, static_cast<T>(side * __builtin_inf()));
  }
  return nearest;
}

// `Exact` holds every value of both types.
template <class To, class Exact, class From>
To to_floating(From x, rounding mode) {
  const auto nearest = static_cast<To>(x);
  return redirect(nearest, sign_of_difference<Exact>(x, nearest), mode);
}

inline double to_whole(double x, rounding mode) {
  switch (mode) {
    case rounding::rz:
      return __builtin_trunc(x);
    case rounding::ru:
      return __builtin_ceil(x);
    case rounding::rd:
      return __builtin_floor(x);
    default:
      return __builtin_rint(x);
  }
}

// A GPU saturates. It turns NaN into 0, or into the top bit alone where either type has 64 bits.
template <class To, class From>
To to_integer(From x, rounding mode) {
  constexpr auto top_bit = 1ULL << (8 * sizeof(To) - 1);
  constexpr auto least = static_cast<To>(static_cast<To>(-1) < 0 ? top_bit : 0);
  constexpr auto most = static_cast<To>(~least);
  if (__builtin_isnan(x)) {
    return static_cast<To>(sizeof(To) == 8 || sizeof(From) == 8 ? top_bit : 0);
  }
  const double whole = to_whole(x, mode);
  if (whole <= static_cast<double>(least)) {
    return least;
  }
  return whole >= static_cast<double>(most) ? most : static_cast<To>(whole);
}

}  // namespace plcuda::cpu

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
#define PLCUDA_CONVERSION(name, mode, From, To, ...)                 \
  inline To name##_##mode(From x) {                                  \
    return plcuda::cpu::__VA_ARGS__(x, plcuda::cpu::rounding::mode); \
  }
#define PLCUDA_CONVERSIONS(name, ...)      \
  PLCUDA_CONVERSION(name, rn, __VA_ARGS__) \
  PLCUDA_CONVERSION(name, rz, __VA_ARGS__) \
  PLCUDA_CONVERSION(name, ru, __VA_ARGS__) \
  PLCUDA_CONVERSION(name, rd, __VA_ARGS__)

PLCUDA_CONVERSIONS(__float2int, float, int, to_integer<int>)
PLCUDA_CONVERSIONS(__float2uint, float, unsigned, to_integer<unsigned>)
PLCUDA_CONVERSIONS(__float2ll, float, long long, to_integer<long long>)
PLCUDA_CONVERSIONS(__float2ull, float, unsigned long long, to_integer<unsigned long long>)
PLCUDA_CONVERSIONS(__double2int, double, int, to_integer<int>)
PLCUDA_CONVERSIONS(__double2uint, double, unsigned, to_integer<unsigned>)
PLCUDA_CONVERSIONS(__double2ll, double, long long, to_integer<long long>)
PLCUDA_CONVERSIONS(__double2ull, double, unsigned long long, to_integer<unsigned long long>)

static_assert(__LDBL_MANT_DIG__ >= 64, "long double must hold any 64-bit integer");
PLCUDA_CONVERSIONS(__int2float, int, float, to_floating<float, double>)
PLCUDA_CONVERSIONS(__uint2float, unsigned, float, to_floating<float, double>)
PLCUDA_CONVERSIONS(__ll2float, long long, float, to_floating<float, long double>)
PLCUDA_CONVERSIONS(__ull2float, unsigned long long, float, to_floating<float, long double>)
PLCUDA_CONVERSIONS(__ll2double, long long, double, to_floating<double, long double>)
PLCUDA_CONVERSIONS(__ull2double, unsigned long long, double, to_floating<double, long double>)
PLCUDA_CONVERSIONS(__double2float, double, float, to_floating<float, double>)

#undef PLCUDA_CONVERSIONS
#undef PLCUDA_CONVERSION

inline double __int2double_rn(int x) { return x; }
inline double __uint2double_rn(unsigned x) { return x; }
// NOLINTEND(bugprone-reserved-identifier)
