// The maths and the integer types of a row function, which must be alike for both compilers.
#pragma once

#include "plcuda/row/integers.h"

#ifdef __CUDACC_RTC__
#include "plcuda/row/overloads.h"

namespace std {
using ::abs, ::acos, ::acosh, ::asin, ::asinh, ::atan, ::atan2, ::atanh, ::cbrt, ::ceil, ::copysign,
    ::cos, ::cosh, ::erf, ::erfc, ::exp, ::exp2, ::expm1, ::fabs, ::fdim, ::floor, ::fma, ::fmax,
    ::fmin, ::fmod, ::frexp, ::hypot, ::ilogb, ::isfinite, ::isinf, ::isnan, ::ldexp, ::lgamma,
    ::llrint, ::llround, ::log, ::log10, ::log1p, ::log2, ::logb, ::lrint, ::lround, ::modf,
    ::nearbyint, ::nextafter, ::plcuda_pow, ::remainder, ::rint, ::round, ::scalbn, ::signbit,
    ::sin, ::sinh, ::sqrt, ::tan, ::tanh, ::tgamma, ::trunc;
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t,
    ::size_t;
}  // namespace std
#else
#include <cfloat>
#include <climits>
#include <cstdint>

#include "plcuda/cpu/bits.h"
#include "plcuda/cpu/maths.h"
#include "plcuda/cpu/qualifiers.h"
#endif
