// Views of device memory, which kernels take by value. They own nothing and check nothing.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <type_traits>

namespace plcuda {
namespace detail {

template <class U, class ConstU>
concept plain_form_of = (std::is_same_v<const U, ConstU>);

}  // namespace detail

template <class T>
class array;

// Rows and columns, with any distance between them.
template <class T>
class matrix_view {
 public:
  using element_type = T;
  using value_type = std::remove_cv_t<T>;
  using size_type = size_t;

  matrix_view() = default;
  __host__ __device__ matrix_view(T* data, size_t height, size_t width, size_t row_stride,
                                  size_t column_stride)
      : data_(data),
        height_(height),
        width_(width),
        row_stride_(row_stride),
        column_stride_(column_stride) {}

  template <detail::plain_form_of<T> U>
  __host__ __device__ matrix_view(const matrix_view<U>& other)
      : matrix_view(other.data(), other.height(), other.width(), other.stride(0), other.stride(1)) {
  }

  __host__ __device__ T* data() const { return data_; }
  __host__ __device__ T* data_handle() const { return data_; }
  __host__ __device__ size_t height() const { return height_; }
  __host__ __device__ size_t width() const { return width_; }
  __host__ __device__ size_t size() const { return height_ * width_; }
  __host__ __device__ bool empty() const { return size() == 0; }
  __host__ __device__ static constexpr size_t rank() { return 2; }
  __host__ __device__ size_t extent(size_t axis) const { return axis == 0 ? height_ : width_; }
  __host__ __device__ size_t stride(size_t axis) const {
    return axis == 0 ? row_stride_ : column_stride_;
  }

  // As BLAS means it: the distance between rows, or between columns if it lies column by column.
  __host__ __device__ size_t leading_dimension() const {
    return row_stride_ > column_stride_ ? row_stride_ : column_stride_;
  }

  __host__ __device__ T& operator()(size_t row, size_t column) const {
    return data_[row * row_stride_ + column * column_stride_];
  }

  matrix_view device() const { return *this; }

  // A copy, which host code can read and return.
  array<value_type> to_array() const;

 private:
  T* data_ = nullptr;
  size_t height_ = 0;
  size_t width_ = 0;
  size_t row_stride_ = 0;
  size_t column_stride_ = 0;
};

// One without gaps, and so also a sequence, in the order of memory.
template <class T>
class view : public matrix_view<T> {
 public:
  using iterator = T*;

  view() = default;
  __host__ __device__ view(T* data, size_t size) : view(data, size, 1, false) {}
  __host__ __device__ view(T* data, size_t height, size_t width, bool is_column_major)
      : matrix_view<T>(data, height, width, is_column_major ? 1 : width,
                       is_column_major ? height : 1) {}

  template <detail::plain_form_of<T> U>
  __host__ __device__ view(const view<U>& other) : matrix_view<T>(other) {}

  __host__ __device__ T& operator[](size_t index) const { return this->data()[index]; }
  __host__ __device__ T* begin() const { return this->data(); }
  __host__ __device__ T* end() const { return begin() + this->size(); }
  __host__ __device__ T& front() const { return *begin(); }
  __host__ __device__ T& back() const { return end()[-1]; }
  __host__ __device__ size_t size_bytes() const { return this->size() * sizeof(T); }

  __host__ __device__ view first(size_t count) const { return {begin(), count}; }
  __host__ __device__ view last(size_t count) const { return {end() - count, count}; }
  __host__ __device__ view subspan(size_t offset) const { return last(this->size() - offset); }
  __host__ __device__ view subspan(size_t offset, size_t count) const {
    return {begin() + offset, count};
  }

  view device() const { return *this; }
};

}  // namespace plcuda
