// What a row function takes and gives.
#pragma once

#include "plcuda/row/library.h"

namespace plcuda::row {

template <class T>
struct Value {
  T value;
  bool is_null;
};

template <class T>
inline constexpr bool is_floating = false;
template <>
inline constexpr bool is_floating<float> = true;
template <>
inline constexpr bool is_floating<double> = true;

// Of a signed integer type.
template <class T>
inline constexpr T lowest = static_cast<T>(uint64_t{1} << (sizeof(T) * 8 - 1));

// For a whole number. False for NaN.
template <class Integer>
__forceinline__ bool fits(double number) {
  return number >= lowest<Integer> && number < -static_cast<double>(lowest<Integer>);
}

}  // namespace plcuda::row
