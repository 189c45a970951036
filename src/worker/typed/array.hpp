#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/error.hpp"
#include "plcuda/typed/abi.h"

namespace plcuda::worker::typed {

// What a plcuda::array refers to: elements on the host, on the device, or as yet nowhere.
//
// Nothing shows a write through a pointer. So elements that come back from the device are kept
// twice, and a comparison tells which of them the host has changed since.
class Array : public abi::ArrayState {
 public:
  struct Shape {
    size_t height = 0;
    size_t width = 0;
    size_t element_size = 0;
    bool is_column_major = false;
  };

  // Where an argument's parts lie.
  struct Source {
    std::byte* values = nullptr;      // Without those that are NULL.
    const uint8_t* bitmap = nullptr;  // As PostgreSQL has it, if there are NULLs.
    std::span<const int32_t> bounds;  // The dimensions, then the lower bounds.
    bool is_column_major = false;
  };

  Array() : abi::ArrayState{nullptr, 0} {}

  const Shape& shape() const { return shape_; }
  size_t size() const { return shape_.height * shape_.width; }
  size_t size_bytes() const { return size() * shape_.element_size; }
  std::span<const int32_t> bounds() const { return source_.bounds; }
  uint64_t serial() const { return serial_; }
  const char* argument_name() const { return name_; }  // Null unless it is an argument or its mask.

  abi::Array start(uint64_t serial, const Shape& shape);
  abi::Array start_argument(uint64_t serial, const char* name, const Shape& shape,
                            const Source& source);
  abi::Array handle();

  // Frees its memory. The device must be idle.
  void end();

  std::byte* on_host();
  void* on_device();

  // Gives the device what the host has changed, and makes the next use on the host ask again.
  void return_to_device();
  bool is_away_from_device() const { return device_ != nullptr && place_ == Place::host; }

  // With no stop on the host, where that can be spared.
  void copy_to(std::byte* target);

  // A bool for each element, or null if none can be NULL.
  Array* mask() const { return mask_; }
  bool came_with_nulls() const { return source_.bitmap != nullptr; }
  void start_mask(Array& mask, uint64_t serial);

 private:
  enum class Place { nowhere, host, device };
  using Memory = std::unique_ptr<std::byte, void (*)(void*)>;

  Memory allocate() const;
  std::byte* host_bytes() const { return static_cast<std::byte*>(host); }
  bool needs_transposing() const;
  size_t place_of(size_t index_in_source) const;
  void fill_host();
  void fetch();

  uint64_t serial_ = 0;
  const char* name_ = nullptr;
  bool is_null_ = false;
  Shape shape_;
  Source source_;
  Place place_ = Place::nowhere;
  Memory own_host_{nullptr, std::free};
  Memory as_on_device_{nullptr, std::free};
  void* device_ = nullptr;
  Array* mask_ = nullptr;
};

}  // namespace plcuda::worker::typed
