#pragma once

#include <deque>

#include "device/range.hpp"

namespace plcuda::device {

// Memory that no limit on the function's own should count, and that is not filled in until used.
class DeviceMapping {
 public:
  explicit DeviceMapping(size_t size);
  DeviceMapping(const DeviceMapping&) = delete;
  DeviceMapping& operator=(const DeviceMapping&) = delete;
  ~DeviceMapping();

  std::byte* data() const { return data_; }

 private:
  std::byte* data_;
  size_t size_;
};

// Stacks for fibers, each above a guard.
class Stacks {
 public:
  // g++ on Arm may step this far between the probes of a large frame.
  static constexpr size_t guard_bytes = size_t{64} << 10;

  // Throws if the system refuses.
  Range take();

 private:
  std::deque<DeviceMapping> mappings_;
  size_t taken_ = 0;
};

}  // namespace plcuda::device
