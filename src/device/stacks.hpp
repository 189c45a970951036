#pragma once

#include "device/range.hpp"

namespace plcuda::device {

// Stacks for fibers, each above a guard. They last as long as the process.
class Stacks {
 public:
  // g++ on Arm may step this far between the probes of a large frame.
  static constexpr size_t guard_bytes = size_t{64} << 10;

  // Throws if the system refuses.
  Range take();

 private:
  Range unused_;
  unsigned taken_ = 0;
};

// Memory that no limit on the function's own should count, and that is not filled in until used.
std::byte* map_for_device(size_t size);

}  // namespace plcuda::device
