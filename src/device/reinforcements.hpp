#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace plcuda::device {

struct Grid;

// A GPU holds hundreds of blocks at once, and some kernels count on it: a barrier across the grid,
// say. So while a block keeps polling, this runs more of the others on threads of their own.
class Reinforcements {
 public:
  // Takes the cores that are at work already.
  Reinforcements(Grid& grid, unsigned cores) : grid_(grid), cores_(cores) {}
  Reinforcements(const Reinforcements&) = delete;
  Reinforcements& operator=(const Reinforcements&) = delete;

  // Waits for its threads.
  ~Reinforcements();

  // How long a block polls before that is taken to mean anything.
  static constexpr std::chrono::milliseconds patience{100};

  // From a core whose block has been polling for that long.
  void call_for(std::chrono::nanoseconds waited);

 private:
  using Clock = std::chrono::steady_clock;

  bool add_thread();

  Grid& grid_;
  unsigned cores_;
  std::mutex mutex_;
  std::condition_variable finished_;
  unsigned added_ = 0;
  unsigned running_ = 0;
  Clock::time_point last_attempt_;
  bool warned_ = false;
};

}  // namespace plcuda::device
