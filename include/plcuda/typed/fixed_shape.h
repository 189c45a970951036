// What #plcuda_specialize makes of an array: it and its views have an extent that is a constant.
#pragma once

#include "plcuda/typed/array.h"

namespace plcuda::detail {

template <class View, size_t Width, bool IsColumnMajor>
struct ViewOfWidth : View {
  __host__ __device__ static constexpr size_t width() { return Width; }

  // With constant offsets, the loads of an unrolled loop need no arithmetic.
  __host__ __device__ auto& operator()(size_t row, size_t column) const {
    return this->data()[IsColumnMajor ? column * this->height() + row : row * Width + column];
  }
};

template <class View, size_t Height>
struct ViewOfHeight : View {
  __host__ __device__ static constexpr size_t height() { return Height; }
};

template <class Array, size_t Width, bool IsColumnMajor>
struct ArrayOfWidth : Array {
  static constexpr size_t width() { return Width; }

  template <class... Tag>
  auto device(Tag... tag) const {
    return ViewOfWidth<decltype(Array::device()), Width, IsColumnMajor>{Array::device(tag...)};
  }
};

template <class Array, size_t Height>
struct ArrayOfHeight : Array {
  static constexpr size_t height() { return Height; }

  template <class... Tag>
  auto device(Tag... tag) const {
    return ViewOfHeight<decltype(Array::device()), Height>{Array::device(tag...)};
  }
};

template <size_t Width, bool IsColumnMajor, class Array>
ArrayOfWidth<Array, Width, IsColumnMajor> with_width(const Array& array) {
  return {array};
}

template <size_t Height, class Array>
ArrayOfHeight<Array, Height> with_height(const Array& array) {
  return {array};
}

}  // namespace plcuda::detail
