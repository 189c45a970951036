// Bit strings, as PostgreSQL packs them: the first bit is the top of the first byte.
#pragma once

#include "plcuda/typed/array.h"
#include "plcuda/typed/reports.h"

namespace plcuda {

class bit_view {
 public:
  bit_view() = default;
  __host__ __device__ bit_view(uint8_t* data, size_t size) : data_(data), size_(size) {}

  __host__ __device__ size_t size() const { return size_; }
  __host__ __device__ bool operator[](size_t index) const {
    return (data_[index / 8] >> (7 - index % 8) & 1) != 0;
  }
  __host__ __device__ view<uint8_t> bytes() const { return {data_, (size_ + 7) / 8}; }

 private:
  uint8_t* data_ = nullptr;
  size_t size_ = 0;
};

class bits {
 public:
  bits() = default;
  bits(null_t /*null*/) {}
  bits(const array<uint8_t>& bytes, size_t size) : bytes_(bytes), size_(size) {}

  bool is_null() const { return bytes_.is_null(); }
  size_t size() const { return bytes_.empty() ? 0 : size_; }
  bool operator[](size_t index) const { return (byte_of(index) & mask_of(index)) != 0; }
  void set(size_t index, bool value = true) const {
    uint8_t& byte = byte_of(index);
    byte = value ? byte | mask_of(index) : byte & ~mask_of(index);
  }

  const array<uint8_t>& bytes() const { return bytes_; }
  bit_view device() const { return {bytes_.device().data(), size_}; }

 private:
  static unsigned mask_of(size_t index) { return 0x80U >> index % 8; }

  uint8_t& byte_of(size_t index) const {
    if (index >= size()) {
      error("index %zu is out of range for a string of %zu bits", index, size_);
    }
    return bytes_[index / 8];
  }

  array<uint8_t> bytes_;
  size_t size_ = 0;
};

// Full of zeros.
inline bits make_bits(size_t size) {
  return {make_array<uint8_t>(size / 8 + (size % 8 != 0 ? 1 : 0)), size};
}

namespace detail {

// The number of bits follows the length header.
inline bits bits_argument(int argument, const char* name, const void* value) {
  return {array_argument<uint8_t>(argument, name, abi::Form::bits, false),
          value != nullptr ? static_cast<const uint32_t*>(value)[1] : 0};
}

}  // namespace detail
}  // namespace plcuda
