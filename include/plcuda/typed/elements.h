// Which C++ types stand for the same SQL values.
#pragma once

#include <type_traits>

#include "plcuda/classic/types.h"
#include "plcuda/typed/abi.h"

namespace plcuda {

// A value of a fixed-length type that C++ has no name for: a uuid is a raw<16>.
template <size_t Size>
struct raw {
  unsigned char bytes[Size];
};

namespace detail {

template <class T>
constexpr abi::Element element_of() {
  using Kind = abi::Element::Kind;
  using Plain = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<Plain, bool>) {
    return {Kind::boolean, sizeof(T)};
  } else if constexpr (std::is_integral_v<Plain>) {
    return {std::is_signed_v<Plain> ? Kind::signed_integer : Kind::unsigned_integer, sizeof(T)};
  } else if constexpr (std::is_floating_point_v<Plain> || std::is_same_v<Plain, cl_half>) {
    return {Kind::floating, sizeof(T)};
  } else {
    return {Kind::raw, sizeof(T)};
  }
}

// As long and long long are.
template <class A, class B>
concept same_element = (element_of<A>() == element_of<B>());

// A std::string, a std::string_view or the like, known without their headers.
template <class T>
concept characters = requires(const T& string) {
  static_cast<const char*>(string.data());
  string.substr(string.size());
};

}  // namespace detail
}  // namespace plcuda
