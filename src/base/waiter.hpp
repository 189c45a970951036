#pragma once

#include <chrono>

namespace plcuda {

// How code that knows nothing of PostgreSQL waits, and stays cancellable.
// Both methods throw when the work is to stop.
class Waiter {
 public:
  static constexpr int no_descriptor = -1;

  virtual ~Waiter() = default;

  // Returns when `fd` is readable or the time is up, and perhaps sooner.
  virtual void wait(int fd, std::chrono::milliseconds timeout) = 0;
  virtual void check_for_interrupts() = 0;
};

}  // namespace plcuda
