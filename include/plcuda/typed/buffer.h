// Device memory with an owner.
#pragma once

#include "plcuda/typed/array.h"
#include "plcuda/typed/reports.h"

namespace plcuda {

// From the worker's pool, and back to it when the buffer goes.
template <class T>
class buffer {
 public:
  using value_type = T;

  buffer() = default;

  // Full of zeros.
  explicit buffer(size_t size)
      : elements_(static_cast<T*>(plcuda_gpu_allocate(size, sizeof(T))), size) {}

  // Copies, with their shape.
  template <detail::same_element<T> U>
  explicit buffer(view<U> source)
      : elements_(static_cast<T*>(plcuda_gpu_allocate(source.size(), sizeof(T))), source.height(),
                  source.width(), source.stride(1) != 1) {
    if (!source.empty()) {
      plcuda_gpu_join_streams();
      check(cudaMemcpy(data(), source.data(), source.size_bytes(), cudaMemcpyDeviceToDevice));
      plcuda_gpu_join_streams();
    }
  }
  explicit buffer(const array<T>& source) : buffer(source.device()) {}

  buffer(buffer&& other) noexcept : elements_(other.elements_) { other.elements_ = {}; }
  buffer& operator=(buffer&& other) noexcept {
    if (this != &other) {
      const buffer old(static_cast<buffer&&>(*this));
      elements_ = other.elements_;
      other.elements_ = {};
    }
    return *this;
  }
  ~buffer() {
    if (data() != nullptr) {
      cudaFree(data());
    }
  }

  T* data() const { return elements_.data(); }
  T* begin() const { return elements_.begin(); }
  T* end() const { return elements_.end(); }
  size_t size() const { return elements_.size(); }
  size_t size_bytes() const { return elements_.size_bytes(); }
  bool empty() const { return elements_.empty(); }

  view<T> device() const& { return elements_; }
  view<T> device() const&& = delete;  // It would outlive its memory.

  array<T> to_array() const { return elements_.to_array(); }

  // One element, once the work before it is done.
  T get(size_t index) const {
    if (index >= size()) {
      error("index %zu is out of range for a buffer of %zu elements", index, size());
    }
    alignas(T) unsigned char value[sizeof(T)];
    plcuda_gpu_join_streams();
    check(cudaMemcpy(value, data() + index, sizeof(T), cudaMemcpyDeviceToHost));
    return *reinterpret_cast<const T*>(value);
  }

 private:
  view<T> elements_;
};

}  // namespace plcuda
