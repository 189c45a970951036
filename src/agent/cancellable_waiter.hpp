#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include <atomic>

#include "base/unique_fd.hpp"
#include "base/waiter.hpp"

namespace plcuda::agent {

struct Cancelled {};

// For one thread, whose work another can cancel.
class CancellableWaiter final : public Waiter {
 public:
  CancellableWaiter() : alarm_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!alarm_) {
      throw os_error("create an event");
    }
  }

  void cancel() {
    is_cancelled_ = true;
    eventfd_write(alarm_.get(), 1);
  }

  void reset() {
    eventfd_t count = 0;
    if (is_cancelled_.exchange(false)) {
      eventfd_read(alarm_.get(), &count);
    }
  }

  // False if the time ran out.
  bool wait_for(int fd, short events, std::chrono::milliseconds timeout) {
    pollfd watched[] = {{.fd = fd, .events = events, .revents = 0},
                        {.fd = alarm_.get(), .events = POLLIN, .revents = 0}};
    poll(watched, std::size(watched), static_cast<int>(timeout.count()));
    check_for_interrupts();
    return watched[0].revents != 0;
  }

  void wait(int fd, std::chrono::milliseconds timeout) override { wait_for(fd, POLLIN, timeout); }

  void check_for_interrupts() override {
    if (is_cancelled_) {
      throw Cancelled{};
    }
  }

 private:
  UniqueFd alarm_;
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace plcuda::agent
