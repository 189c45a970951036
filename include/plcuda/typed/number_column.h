// A store's column of any numeric type, read as doubles.
#pragma once

#include <cmath>

#include "plcuda/classic/postgres.h"
#include "plcuda/image.h"
#include "plcuda/typed/abi.h"

namespace plcuda {
namespace detail {

// A numeric has one or two words of sign and weight, and then digits in base 10,000.
__host__ __device__ inline double double_of_numeric(const char* value) {
  constexpr unsigned kind_bits = 0xC000;
  constexpr unsigned short_kind = 0x8000;
  constexpr unsigned negative_kind = 0x4000;
  constexpr unsigned short_sign = 0x2000;
  constexpr unsigned plus_infinity = 0xD000;
  constexpr unsigned minus_infinity = 0xF000;
  constexpr int most_digits = 6;  // More would not change a double.
  constexpr double base = 10000;

  const auto* const words = reinterpret_cast<const uint16_t*>(value + VARHDRSZ);
  const unsigned head = words[0];
  if ((head & kind_bits) == kind_bits) {
    return head == plus_infinity ? INFINITY : head == minus_infinity ? -INFINITY : NAN;
  }
  const bool is_short = (head & kind_bits) == short_kind;
  const bool is_negative =
      is_short ? (head & short_sign) != 0 : (head & kind_bits) == negative_kind;
  int exponent = 1 + (is_short ? static_cast<int>(head & 0x3F) - static_cast<int>(head & 0x40)
                               : static_cast<int16_t>(words[1]));
  const uint16_t* const digits = words + (is_short ? 1 : 2);
  const auto* const end = reinterpret_cast<const uint16_t*>(value + VARSIZE(value));

  double result = 0;
  for (const uint16_t* digit = digits; digit < end && digit < digits + most_digits; ++digit) {
    result = result * base + *digit;
    --exponent;
  }
  // Powers up to the fifth are exact, so a number of few digits is rounded only once.
  while (exponent != 0 && result != 0 && result != INFINITY) {
    const int steps = Min(Max(exponent, -exponent), 5);
    double power = 1;
    for (int i = 0; i < steps; ++i) {
      power *= base;
    }
    result = exponent > 0 ? result * power : result / power;
    exponent += exponent > 0 ? -steps : steps;
  }
  return is_negative ? -result : result;
}

}  // namespace detail

class number_column {
 public:
  number_column() = default;
  explicit number_column(const abi::Column& column)
      : values_(column.values),
        presence_(column.presence),
        size_(column.rows),
        type_(column.type) {}

  __host__ __device__ size_t size() const { return size_; }
  __host__ __device__ bool has_nulls() const { return presence_ != nullptr; }

  __host__ __device__ bool is_null(size_t row) const {
    return has_nulls() &&
           (type_ == PG_NUMERICOID ? at<uint32_t>(row) == 0
                                   : att_isnull(row, static_cast<const uint8_t*>(presence_)));
  }

  // 0 for a NULL.
  __host__ __device__ double operator[](size_t row) const {
    switch (type_) {
      case PG_BOOLOID:
        return at<uint8_t>(row);
      case PG_INT2OID:
        return at<int16_t>(row);
      case PG_INT4OID:
        return at<int32_t>(row);
      case PG_INT8OID:
        return static_cast<double>(at<int64_t>(row));
      case PG_FLOAT4OID:
        return at<float>(row);
      case PG_FLOAT8OID:
        return at<double>(row);
      default:
        const size_t offset = size_t{at<uint32_t>(row)} * image::unit_bytes;
        return offset != 0 ? detail::double_of_numeric(static_cast<const char*>(values_) + offset)
                           : 0;
    }
  }

  number_column device() const { return *this; }

 private:
  template <class T>
  __host__ __device__ T at(size_t row) const {
    return static_cast<const T*>(values_)[row];
  }

  const void* values_ = nullptr;
  const void* presence_ = nullptr;
  size_t size_ = 0;
  uint32_t type_ = PG_FLOAT8OID;
};

}  // namespace plcuda
