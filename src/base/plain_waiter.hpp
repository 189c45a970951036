#pragma once

#include <poll.h>

#include "base/waiter.hpp"

namespace plcuda {

// For waits that nothing can cancel, short of killing the process.
class PlainWaiter final : public Waiter {
 public:
  void wait(int fd, std::chrono::milliseconds timeout) override {
    pollfd readable{.fd = fd, .events = POLLIN, .revents = 0};
    poll(&readable, 1, static_cast<int>(timeout.count()));
  }
  void check_for_interrupts() override {}
};

}  // namespace plcuda
