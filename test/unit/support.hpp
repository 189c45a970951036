#pragma once

#include <gmock/gmock.h>
#include <poll.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/waiter.hpp"

namespace plcuda::test {

struct Cancelled {};

// Cancels the work after that many waits.
class PollingWaiter final : public Waiter {
 public:
  explicit PollingWaiter(int waits = 100'000) : waits_left_(waits) {}

  void wait(int fd, std::chrono::milliseconds timeout) override {
    if (waits_left_-- == 0) {
      throw Cancelled{};
    }
    pollfd readable{.fd = fd, .events = POLLIN, .revents = 0};
    poll(&readable, 1, static_cast<int>(timeout.count()));
  }

  void check_for_interrupts() override {}

 private:
  int waits_left_;
};

// Cancels the work at that check for interrupts, counting from 1.
class CancellingWaiter final : public Waiter {
 public:
  explicit CancellingWaiter(int check) : checks_left_(check) {}

  void wait(int /*fd*/, std::chrono::milliseconds /*timeout*/) override {}

  void check_for_interrupts() override {
    if (--checks_left_ == 0) {
      throw Cancelled{};
    }
  }

 private:
  int checks_left_;
};

inline ScratchDirectory scratch_directory() {
  return ScratchDirectory(Path(testing::TempDir()) / fmt::format("plcuda-unit-{}", getpid()));
}

inline std::string repeated(std::string_view text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) {
    all += text;
  }
  return all;
}

// The message of the Error that `action` throws.
template <class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.message();
  }
  return "no error";
}

}  // namespace plcuda::test
