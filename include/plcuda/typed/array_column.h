// A store's column of arrays, vectors or bit strings, whose lengths may differ.
#pragma once

#include "plcuda/classic/postgres.h"
#include "plcuda/image.h"
#include "plcuda/typed/abi.h"
#include "plcuda/typed/views.h"

namespace plcuda {

// Each row's elements start on an 8-byte boundary, or on one of 16 bytes in a matrix. A NULL row
// must not be read.
template <class T>
class array_column {
 public:
  array_column() = default;
  explicit array_column(const abi::Column& column)
      : start_(static_cast<const char*>(column.values)),
        offsets_(static_cast<const uint32_t*>(column.presence)),
        size_(column.rows),
        stride_(column.stride * sizeof(T)),
        header_size_(column.header_size),
        form_(column.form) {}

  __host__ __device__ size_t size() const { return size_; }
  __host__ __device__ bool is_matrix() const { return stride_ != 0; }
  __host__ __device__ bool has_nulls() const { return offsets_ != nullptr; }
  __device__ bool is_null(size_t row) const { return has_nulls() && offsets_[row] == 0; }

  __device__ bool has_null_elements(size_t row) const {
    return !is_matrix() && form_ == abi::Form::array && ARR_HASNULL(value(row));
  }

  __device__ const T* data(size_t row) const {
    return reinterpret_cast<const T*>(is_matrix() ? start_ + row * stride_
                                      : form_ == abi::Form::array
                                          ? ARR_DATA_PTR(value(row))
                                          : value(row) + counted_header_size);
  }

  // Without its NULL elements.
  __device__ view<const T> operator[](size_t row) const {
    const size_t bytes =
        value(row) + VARSIZE(value(row)) - reinterpret_cast<const char*>(data(row));
    return {data(row), (bytes + sizeof(T) - 1) / sizeof(T)};
  }

  // Of a bit string, in bits.
  __device__ size_t length(size_t row) const {
    return form_ == abi::Form::bits ? reinterpret_cast<const uint32_t*>(value(row))[1]
                                    : (*this)[row].size();
  }

  array_column device() const { return *this; }

 private:
  static constexpr unsigned counted_header_size = 2 * VARHDRSZ;

  __device__ const char* value(size_t row) const {
    return is_matrix() ? start_ + row * stride_ - header_size_
                       : start_ + size_t{reinterpret_cast<const uint32_t*>(start_)[row]} *
                                      image::unit_bytes;
  }

  const char* start_ = nullptr;
  const uint32_t* offsets_ = nullptr;
  size_t size_ = 0;
  size_t stride_ = 0;
  uint32_t header_size_ = 0;
  abi::Form form_ = abi::Form::array;
};

}  // namespace plcuda
