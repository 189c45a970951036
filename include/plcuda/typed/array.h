// An array argument or result. Its elements follow their use between the host and the device.
#pragma once

#include <initializer_list>

#include "plcuda/typed/elements.h"
#include "plcuda/typed/null.h"
#include "plcuda/typed/views.h"

namespace plcuda {

// A handle: copies share the elements, which last until the call ends. For host code only.
template <class T>
class array {
 public:
  using element_type = T;
  using value_type = T;
  using size_type = size_t;
  using iterator = T*;

  array() = default;
  array(null_t /*null*/) {}
  explicit array(const abi::Array& handle) : handle_(handle) {}

  template <detail::same_element<T> U>
  array(const array<U>& other) : handle_(other.handle()) {}

  // A copy of a view, a buffer or a store's column.
  template <class Source>
  requires detail::same_element<T, typename Source::value_type> && requires(const Source& source) {
    source.to_array();
  }
  array(const Source& source) : handle_(source.to_array().handle()) {}

  bool is_null() const { return handle_.is_null; }
  size_t height() const { return present().height; }
  size_t width() const { return present().width; }
  size_t size() const { return height() * width(); }
  size_t size_bytes() const { return size() * sizeof(T); }
  size_t extent(size_t axis) const { return axis == 0 ? height() : width(); }
  bool empty() const { return size() == 0; }

  T& operator[](size_t index) const {
    if (index < handle_.height * handle_.width && handle_.state->open_to == handle_.serial) {
      return static_cast<T*>(handle_.state->host)[index];
    }
    return *static_cast<T*>(plcuda_array_element(&handle_, index));
  }
  T& operator()(size_t row, size_t column) const { return (*this)[index_of(row, column)]; }
  T& front() const { return (*this)[0]; }
  T& back() const { return (*this)[size() - 1]; }

  T* data() const { return static_cast<T*>(plcuda_array_on_host(&handle_, false)); }
  T* data(allow_nulls_t /*tag*/) const {
    return static_cast<T*>(plcuda_array_on_host(&handle_, true));
  }
  T* begin() const { return data(); }
  T* end() const { return data() + size(); }

  view<T> device() const { return on_device(false); }
  view<T> device(allow_nulls_t /*tag*/) const { return on_device(true); }

  bool has_nulls() const { return plcuda_array_has_nulls(&handle_); }
  bool is_null(size_t index) const { return plcuda_array_is_null_at(&handle_, index); }
  bool is_null(size_t row, size_t column) const { return is_null(index_of(row, column)); }
  void set_null(size_t index) const { nulls()[index] = true; }
  void set_null(size_t row, size_t column) const { set_null(index_of(row, column)); }

  // Of the same shape, and true for each NULL. What is written to it counts.
  array<bool> nulls() const {
    abi::Array mask;
    plcuda_array_mask(&mask, &handle_);
    return array<bool>(mask);
  }

  const abi::Array& handle() const { return handle_; }

 private:
  const abi::Array& present() const {
    if (handle_.is_null) {
      plcuda_array_refuse_null(&handle_);
    }
    return handle_;
  }

  size_t index_of(size_t row, size_t column) const {
    if (row >= handle_.height || column >= handle_.width) {
      plcuda_array_refuse_place(&handle_, row, column);
    }
    return handle_.is_column_major ? column * handle_.height + row : row * handle_.width + column;
  }

  view<T> on_device(bool allows_nulls) const {
    return {static_cast<T*>(plcuda_gpu_array(&handle_, allows_nulls)), handle_.height,
            handle_.width, handle_.is_column_major};
  }

  abi::Array handle_;
};

// Full of zeros, and in the function's matrix order.
template <class T>
array<T> make_matrix(size_t height, size_t width) {
  static_assert(std::is_trivially_copyable_v<T> || std::is_same_v<T, cl_half>,
                "an array's elements must be trivially copyable");
  abi::Array handle;
  plcuda_array_create(&handle, height, width, sizeof(T));
  return array<T>(handle);
}

template <class T>
array<T> make_array(size_t size) {
  return make_matrix<T>(size, 1);
}

// A copy of a container on the host, such as a std::vector.
template <class T, class Container>
requires std::is_class_v<Container> && requires(const Container& values) {
  values.begin();
} &&(!requires(const Container& values) {
  values.to_array();
})array<T> make_array(const Container& values) {
  const array<T> copy = make_array<T>(values.size());
  T* target = copy.data();
  for (const auto& value : values) {
    *target++ = static_cast<T>(value);
  }
  return copy;
}

template <class T>
array<T> make_array(std::initializer_list<T> values) {
  return make_array<T, std::initializer_list<T>>(values);
}

namespace detail {

template <class T>
array<T> array_argument(int argument, const char* name, abi::Form form, bool is_column_major) {
  abi::Array handle;
  plcuda_array_of_argument(&handle, argument, name, form, sizeof(T), is_column_major);
  return array<T>(handle);
}

}  // namespace detail
}  // namespace plcuda
