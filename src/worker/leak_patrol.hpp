#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "worker/leak_watch.hpp"

namespace plcuda::worker {

// Consults the leak watch now and then, between calls, and retires a worker that leaks.
class LeakPatrol {
 public:
  using Clock = std::chrono::steady_clock;

  void before_call(bool is_persistent);
  void after_call(Clock::time_point now);

 private:
  std::atomic<unsigned> running_ = 0;
  std::mutex mutex_;
  LeakWatch watch_;
  size_t libraries_at_last_check_ = 0;
  size_t highest_lane_ = 0;
  unsigned calls_since_check_ = 0;
  Clock::time_point next_check_;
  std::optional<Clock::time_point> suspicious_since_;
};

}  // namespace plcuda::worker
