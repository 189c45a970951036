// Elements are moved as unsigned integers of their size, so every bit pattern survives.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <stdexcept>

#include "base/bytes.hpp"

namespace plcuda::matrix {

// Calls a generic function with a value of the unsigned type of that size.
template <class Function>
void with_element_type(size_t element_size, Function function) {
  switch (element_size) {
    case 1:
      return function(uint8_t{});
    case 2:
      return function(uint16_t{});
    case 4:
      return function(uint32_t{});
    case 8:
      return function(uint64_t{});
    default:
      throw std::invalid_argument("a matrix element has 1, 2, 4 or 8 bytes");
  }
}

template <class T>
void store(std::byte* target, T value) {
  std::memcpy(target, &value, sizeof value);
}

}  // namespace plcuda::matrix
