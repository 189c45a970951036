#include "worker/typed/array.hpp"

#include <cstring>

#include "worker/gpu_memory.hpp"
#include "worker/gpu_transfers.hpp"

namespace plcuda::worker::typed {
namespace {

bool is_present(const uint8_t* bitmap, size_t index) {
  return (bitmap[index / 8] >> index % 8 & 1) != 0;
}

}  // namespace

abi::Array Array::start(uint64_t serial, const Shape& shape) {
  serial_ = serial;
  shape_ = shape;
  return handle();
}

abi::Array Array::start_argument(uint64_t serial, const char* name, const Shape& shape,
                                 const Source& source) {
  name_ = name;
  source_ = source;
  is_null_ = source.values == nullptr;
  return start(serial, shape);
}

abi::Array Array::handle() {
  return {.state = this,
          .serial = serial_,
          .height = shape_.height,
          .width = shape_.width,
          .is_null = is_null_,
          .is_column_major = shape_.is_column_major};
}

void Array::end() {
  if (device_ != nullptr) {
    gpu_memory::give_back(device_);
  }
  *this = Array();
}

Array::Memory Array::allocate() const {
  Memory memory(static_cast<std::byte*>(std::calloc(1, std::max<size_t>(size_bytes(), 1))),
                std::free);
  if (!memory) {
    throw Error(sqlstate::out_of_memory, "PL/CUDA function ran out of memory")
        .detail("An array needs {} bytes on the host.", size_bytes())
        .hint("plcuda.host_memory_limit bounds host memory.");
  }
  return memory;
}

// The backend reorders only matrices of the types that classic programs know.
bool Array::needs_transposing() const {
  return source_.values != nullptr && source_.is_column_major != shape_.is_column_major &&
         shape_.height > 1 && shape_.width > 1;
}

size_t Array::place_of(size_t index_in_source) const {
  return needs_transposing()
             ? index_in_source % shape_.width * shape_.height + index_in_source / shape_.width
             : index_in_source;
}

void Array::fill_host() {
  if (source_.values != nullptr && !came_with_nulls() && !needs_transposing()) {
    host = source_.values;
    return;
  }
  own_host_ = allocate();
  host = own_host_.get();
  const std::byte* next = source_.values;
  for (size_t i = 0; next != nullptr && i < size(); ++i) {
    if (!came_with_nulls() || is_present(source_.bitmap, i)) {
      std::memcpy(host_bytes() + place_of(i) * shape_.element_size, next, shape_.element_size);
      next += shape_.element_size;
    }
  }
}

// From the second time on, what the host has written since the last launch is kept.
void Array::fetch() {
  if (!as_on_device_ || std::memcmp(host, as_on_device_.get(), size_bytes()) == 0) {
    if (!as_on_device_) {
      as_on_device_ = allocate();
    }
    gpu::download(host, device_, size_bytes());
    std::memcpy(as_on_device_.get(), host, size_bytes());
    return;
  }
  Memory latest = allocate();
  gpu::download(latest.get(), device_, size_bytes());
  const size_t step = shape_.element_size;
  for (size_t at = 0; at < size_bytes(); at += step) {
    if (std::memcmp(host_bytes() + at, as_on_device_.get() + at, step) == 0) {
      std::memcpy(host_bytes() + at, latest.get() + at, step);
    }
  }
  as_on_device_ = std::move(latest);
}

std::byte* Array::on_host() {
  if (host == nullptr) {
    fill_host();
  }
  if (place_ == Place::device) {
    fetch();
  }
  place_ = Place::host;
  open_to = came_with_nulls() ? 0 : serial_;
  return host_bytes();
}

void* Array::on_device() {
  if (size() == 0) {
    return nullptr;
  }
  if (device_ != nullptr) {
    return_to_device();
    return device_;
  }
  if (host == nullptr && source_.values == nullptr) {
    device_ = gpu::allocate_zeros(size_bytes());
  } else {
    const std::byte* const values = on_host();
    void* const device = gpu_memory::allocate_on_device(size_bytes());
    gpu::upload(device, values, size_bytes());
    device_ = device;
  }
  place_ = Place::device;
  open_to = 0;
  return device_;
}

void Array::return_to_device() {
  if (!is_away_from_device()) {
    return;
  }
  place_ = Place::device;
  open_to = 0;
  if (std::memcmp(host, as_on_device_.get(), size_bytes()) != 0) {
    std::memcpy(as_on_device_.get(), host, size_bytes());
    gpu::upload(device_, as_on_device_.get(), size_bytes());
  }
}

void Array::copy_to(std::byte* target) {
  if (place_ == Place::device && !as_on_device_) {
    gpu::download(target, device_, size_bytes());
  } else {
    std::memcpy(target, on_host(), size_bytes());
  }
}

void Array::start_mask(Array& mask, uint64_t serial) {
  Shape shape = shape_;
  shape.element_size = sizeof(bool);
  mask.start(serial, shape);
  mask.name_ = name_;
  if (came_with_nulls()) {
    std::byte* const nulls = mask.on_host();
    for (size_t i = 0; i < size(); ++i) {
      nulls[place_of(i)] = std::byte{!is_present(source_.bitmap, i)};
    }
  }
  mask_ = &mask;
}

}  // namespace plcuda::worker::typed
