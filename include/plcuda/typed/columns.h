// Views of a store's columns, in its read-only image on the device.
#pragma once

#include "plcuda/classic/postgres.h"
#include "plcuda/image.h"
#include "plcuda/typed/algorithms.h"

namespace plcuda {
namespace detail {

template <class Column>
struct MarkNulls {
  __device__ void operator()(size_t index) const {
    const size_t row = index / nulls.width();
    nulls(row, index % nulls.width()) = column.is_null(row);
  }
  Column column;
  view<bool> nulls;
};

template <class T, class Column>
array<T> copy_with_nulls(const Column& column, bool has_nulls) {
  const array<T> copy = matrix_view<const T>(column).to_array();
  if (has_nulls) {
    plcuda::for_each(copy.size(), MarkNulls<Column>{column, copy.nulls().device()});
  }
  return copy;
}

}  // namespace detail

// One value a row.
template <class T>
class column_view : public view<const T> {
 public:
  column_view() = default;
  explicit column_view(const abi::Column& column)
      : view<const T>(static_cast<const T*>(column.values), column.rows),
        bitmap_(static_cast<const uint8_t*>(column.presence)) {}

  __host__ __device__ bool has_nulls() const { return bitmap_ != nullptr; }
  __host__ __device__ bool is_null(size_t row) const {
    return has_nulls() && att_isnull(row, bitmap_);
  }

  column_view device() const { return *this; }
  array<T> to_array() const { return detail::copy_with_nulls<T>(*this, has_nulls()); }

 private:
  const uint8_t* bitmap_ = nullptr;
};

// One vector a row. Each starts on a 16-byte boundary.
template <class T>
class column_matrix : public matrix_view<const T> {
 public:
  column_matrix() = default;
  explicit column_matrix(const abi::Column& column)
      : matrix_view<const T>(static_cast<const T*>(column.values), column.rows, column.width,
                             column.stride, 1),
        offsets_(static_cast<const uint32_t*>(column.presence)) {}

  __host__ __device__ const T& operator()(size_t row, size_t column) const {
    return this->data()[row * this->stride(0) + column];
  }
  __host__ __device__ view<const T> row(size_t index) const {
    return {this->data() + index * this->stride(0), this->width()};
  }

  __host__ __device__ bool has_nulls() const { return offsets_ != nullptr; }
  __host__ __device__ bool is_null(size_t row) const { return has_nulls() && offsets_[row] == 0; }

  column_matrix device() const { return *this; }
  array<T> to_array() const { return detail::copy_with_nulls<T>(*this, has_nulls()); }

 private:
  const uint32_t* offsets_ = nullptr;
};

// One text or bytea a row.
class string_column {
 public:
  string_column() = default;
  explicit string_column(const abi::Column& column)
      : offsets_(static_cast<const uint32_t*>(column.values)), size_(column.rows) {}

  __host__ __device__ size_t size() const { return size_; }
  __host__ __device__ bool is_null(size_t row) const { return offsets_[row] == 0; }

  // Empty for a NULL.
  __host__ __device__ view<const char> operator[](size_t row) const {
    if (is_null(row)) {
      return {};
    }
    const char* const value =
        reinterpret_cast<const char*>(offsets_) + size_t{offsets_[row]} * image::unit_bytes;
    return {value + VARHDRSZ, VARSIZE(value) - VARHDRSZ};
  }

  string_column device() const { return *this; }

 private:
  const uint32_t* offsets_ = nullptr;
  size_t size_ = 0;
};

}  // namespace plcuda
