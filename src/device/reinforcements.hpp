#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace plcuda::device {

struct Grid;

// A GPU holds hundreds of blocks at once, and some kernels count on it: a barrier across the grid,
// say. So while blocks poll and no new one starts, this runs more of them on threads of their own.
class Reinforcements {
 public:
  // Takes the cores that are at work already.
  Reinforcements(Grid& grid, unsigned cores) : grid_(grid), cores_(cores) {}
  Reinforcements(const Reinforcements&) = delete;
  Reinforcements& operator=(const Reinforcements&) = delete;

  // Waits for its threads.
  ~Reinforcements();

  static constexpr unsigned most_blocks = 1024;

  // From a core on which every thread is waiting or polling.
  void note_polling();

 private:
  using Clock = std::chrono::steady_clock;

  bool add_thread();

  Grid& grid_;
  unsigned cores_;
  std::mutex mutex_;
  std::condition_variable finished_;
  unsigned added_ = 0;
  unsigned running_ = 0;
  uint64_t blocks_started_ = 0;
  Clock::time_point since_;
  bool warned_ = false;
};

}  // namespace plcuda::device
