// PostgreSQL's order of numbers, in which NaN equals itself and is greater than all others; and
// the folding of partial aggregates. The server uses these too.
#pragma once

#ifndef __CUDACC_RTC__
#include <string.h>  // NOLINT(modernize-deprecated-headers): NVRTC has only the global names.
#endif

#include "plcuda/query/abi.h"

namespace plcuda::query {

template <class To, class From>
inline To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Its own inverse.
inline int64_t flip_negative(int64_t bits) {
  return bits ^ static_cast<int64_t>(static_cast<uint64_t>(bits >> 63) >> 1);
}

// A key sorts as its value does, except that -0 comes before 0.
template <class T>
inline int64_t key_of(T integer) {
  return integer;
}
inline int64_t key_of(double number) {
  constexpr int64_t quiet_nan = 0x7ff8'0000'0000'0000;
  return number != number ? quiet_nan : flip_negative(same_bits<int64_t>(number));
}
inline int64_t key_of(float number) { return key_of(double{number}); }

inline double double_of_key(int64_t key) { return same_bits<double>(flip_negative(key)); }

// Adding 0 makes the two zeros one.
template <class T>
inline int64_t equality_key_of(T value) {
  return key_of(value + T());
}

inline void fold_in(Fold fold, Partial& total, const Partial& part) {
  total.count += part.count;
  if (fold == Fold::integers) {
    total.low += part.low;
    total.high += part.high;
  } else if (fold == Fold::doubles) {
    total.low = same_bits<Word>(same_bits<double>(total.low) + same_bits<double>(part.low));
  } else if (static_cast<int64_t>(part.low) > static_cast<int64_t>(total.low)) {
    total.low = part.low;
  }
}

}  // namespace plcuda::query
