// Building and taking apart binary data.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <span>
#include <utility>

namespace plcuda {

static_assert(std::endian::native == std::endian::little, "stored formats are little-endian");

using Bytes = std::span<const std::byte>;

constexpr uint64_t round_up(uint64_t size, uint64_t step) {
  return (size + step - 1) / step * step;
}

inline Bytes bytes_at(const void* address, size_t size) {
  return {static_cast<const std::byte*>(address), size};
}

template <class T>
Bytes bytes_of(const T& value) {
  return bytes_at(&value, sizeof value);
}

template <class T>
T load(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

// Unlike a vector, it does not clear what is about to be overwritten, and grows in place if it can.
class ByteBuffer {
 public:
  ByteBuffer() = default;
  ByteBuffer(ByteBuffer&& other) noexcept { *this = std::move(other); }
  ByteBuffer& operator=(ByteBuffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  ~ByteBuffer() { std::free(data_); }

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  Bytes bytes() const { return {data_, size_}; }
  void clear() { size_ = 0; }
  void shorten(size_t by) { size_ -= by; }

  // Adds bytes for the caller to fill in.
  std::byte* extend(size_t size) {
    if (size > capacity_ - size_ || data_ == nullptr) {
      grow(size_ + size);
    }
    return data_ + std::exchange(size_, size_ + size);
  }

  void append(Bytes bytes) { std::copy(bytes.begin(), bytes.end(), extend(bytes.size())); }
  void append_zeros(size_t size) { std::memset(extend(size), 0, size); }

 private:
  void grow(size_t needed) {
    const size_t capacity = std::max({needed, capacity_ * 2, size_t{64}});
    void* const grown = std::realloc(data_, capacity);
    if (grown == nullptr) {
      throw std::bad_alloc();
    }
    data_ = static_cast<std::byte*>(grown);
    capacity_ = capacity;
  }

  std::byte* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace plcuda
