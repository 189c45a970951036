// What `return` takes, and what an OUT parameter is.
#pragma once

#include "plcuda/abi.h"
#include "plcuda/classic/postgres.h"
#include "plcuda/typed/bits.h"

namespace plcuda {

// An OUT parameter of a scalar type. It is NULL, and reads as 0, until it is given a value.
template <class T>
class output {
 public:
  using scalar_type = T;

  output() = default;
  output(null_t /*null*/) {}
  output(T value) : value_(value), is_null_(false) {}

  // For what has a conversion of its own, such as an element of a Thrust vector.
  template <class U>
  requires std::is_class_v<std::remove_reference_t<U>> && std::is_convertible_v<U, T> &&
      (!std::is_base_of_v<output, std::remove_cvref_t<U>>)output(U&& value)
      : value_(static_cast<U&&>(value)), is_null_(false) {}

  __host__ __device__ operator T() const { return value_; }
  bool is_null() const { return is_null_; }

  // clang-format off
  template <class U> output& operator+=(const U& other) { return *this = T(value_ + other); }
  template <class U> output& operator-=(const U& other) { return *this = T(value_ - other); }
  template <class U> output& operator*=(const U& other) { return *this = T(value_ * other); }
  template <class U> output& operator/=(const U& other) { return *this = T(value_ / other); }
  // clang-format on
  output& operator++() { return *this += 1; }
  output& operator--() { return *this -= 1; }
  T operator++(int) { return ++*this - 1; }
  T operator--(int) { return --*this + 1; }

 private:
  T value_{};
  bool is_null_ = true;
};

namespace detail {

// No designators here: nvcc passes them on wrongly from a template.
using ValueKind = abi::Value::Kind;

inline abi::Value value_of_pointer(const void* pointer) { return {ValueKind::pointer, 0, pointer}; }

template <class T>
abi::Value value_of(const output<T>& scalar) {
  if (scalar.is_null()) {
    return {};
  }
  if constexpr (std::is_pointer_v<T>) {
    return value_of_pointer(scalar);
  } else {
    return {ValueKind::word, abi::to_word(static_cast<T>(scalar))};
  }
}

template <class T>
abi::Value value_of(const array<T>& elements) {
  return {elements.is_null() ? ValueKind::null : ValueKind::array, 0, nullptr, elements.handle()};
}

inline abi::Value value_of(const bits& string) {
  abi::Value value = value_of(string.bytes());
  value.word = string.is_null() ? 0 : string.size();
  return value;
}

template <class T>
auto value_of(const T& other) -> decltype(other.as_value()) {
  return other.as_value();
}

inline abi::Value copy_of_chars(const char* data, size_t size) {
  return {ValueKind::chars, size, plcuda_chars_copy(data, size)};
}

template <class T>
void add_output(const abi::OutputType& type, const T& variable) {
  const abi::Value value = value_of(variable);
  plcuda_add_output(&type, &value);
}

template <class T>
output<T> scalar_argument(int argument, T value) {
  return plcuda_argument_is_null(argument) ? output<T>() : output<T>(value);
}

}  // namespace detail

// The result of a function that returns a set.
template <class Typed>
class rows_result {
 public:
  rows_result() = default;
  rows_result(null_t /*null*/) {}

  template <class U>
  requires std::is_class_v<U> && std::is_convertible_v<const U&, Typed> rows_result(const U& value)
      : value_(detail::value_of(static_cast<Typed>(value))) {}

  abi::Value as_value() const { return value_; }

 protected:
  abi::Value value_;
};

// Of one that returns a value by reference. It takes the classic pointer too.
template <class Typed>
class result : public rows_result<Typed> {
 public:
  using rows_result<Typed>::rows_result;

  result() = default;
  result(const void* value) { this->value_ = detail::value_of_pointer(value); }

  template <class U>
  requires std::is_class_v<std::remove_reference_t<U>> && std::is_convertible_v<U, const void*>
  result(U&& value) : result(static_cast<const void*>(value)) {}
};

// Of one that returns a bytea.
class bytes_result : public result<array<uint8_t>> {
 public:
  using result::result;

  bytes_result() = default;

  template <detail::characters String>
  bytes_result(const String& string) {
    if constexpr (requires { string.as_value(); }) {
      value_ = string.as_value();
    } else {
      value_ = detail::copy_of_chars(string.data(), string.size());
    }
  }
};

// Of one that returns text. A char* leads to a varlena, as it always has. So does a constant array
// that starts with its own length, which no literal of readable text does.
class text_result : public bytes_result {
 public:
  using bytes_result::bytes_result;

  text_result() = default;
  text_result(const array<char>& characters) { value_ = detail::value_of(characters); }

  template <class Char, size_t Size>
  requires std::is_same_v<Char, const char> text_result(Char (&literal)[Size])
      : bytes_result(static_cast<const void*>(literal)) {
    uint32_t header = 0;
    __builtin_memcpy(&header, literal, Size >= sizeof header ? sizeof header : 0);
    if (header % 4 != 0 || header / 4 < VARHDRSZ || header / 4 > Size) {
      value_ = detail::copy_of_chars(literal, strnlen(literal, Size));
    }
  }
};

}  // namespace plcuda
