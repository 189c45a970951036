#pragma once

#include <array>
#include <optional>
#include <vector>

#include "plcuda/cpu/abi.h"

namespace plcuda::device {

// Who in a block waits for whom, and who can run. It runs nothing itself.
// A thread that has returned counts as arrived everywhere. One that has yet to start does not.
class BlockThreads {
 public:
  struct WarpRequest {
    unsigned members;
    cpu::WarpOperation operation;
    uint64_t value;
    unsigned source_lane;
  };

  struct Stuck {
    unsigned thread;  // The first of those that wait alike.
    unsigned count;
    std::optional<WarpRequest> request;  // Empty at the block's barrier.
  };

  void begin(unsigned count);

  // Each of these stops a running thread, until take_ready() gives it out again.
  void arrive_at_barrier(unsigned thread, bool vote);
  void arrive_in_warp(unsigned thread, const WarpRequest& request);
  void ask_active_mask(unsigned thread, unsigned site);
  void pause(unsigned thread);

  // What its wait has given it.
  unsigned barrier_votes() const { return barrier_votes_; }
  uint64_t warp_result(unsigned thread) const { return requests_[thread].value; }

  void returned(unsigned first, unsigned end);
  bool all_returned() const { return live_ == 0; }

  // The lowest, so that a warp finishes its shuffles while its stacks are in the cache.
  std::optional<unsigned> take_ready() {
    if (ready_warps_ == 0) {
      return std::nullopt;
    }
    const unsigned warp = __builtin_ctz(ready_warps_);
    Lanes& ready = warps_[warp].ready;
    const unsigned lane = __builtin_ctz(ready);
    ready &= ready - 1;
    ready_warps_ &= ~(Lanes{ready == 0} << warp);
    return warp * cpu::warp_size + lane;
  }

  // For when nothing else can run: wakes the threads that wait for no one in particular.
  // False if there are none, which is a deadlock.
  bool wake_the_patient();

  // The threads at the barrier, and those in the first warp operations.
  std::vector<Stuck> describe_deadlock() const;

 private:
  using Lanes = uint32_t;

  struct Warp {
    Lanes live;
    Lanes ready;
    Lanes at_barrier;
    Lanes in_operation;
    Lanes asking_mask;
    Lanes paused;
  };

  void make_ready(unsigned warp, Lanes lanes);
  void open_barrier_if_full();
  Lanes lanes_waiting_with(unsigned warp, unsigned lane) const;
  void complete_if_all_came(unsigned warp, unsigned lane);

  std::array<Warp, cpu::most_threads_in_block / cpu::warp_size> warps_{};
  std::array<WarpRequest, cpu::most_threads_in_block> requests_{};
  unsigned warp_count_ = 0;
  Lanes ready_warps_ = 0;
  unsigned live_ = 0;
  unsigned at_barrier_ = 0;
  unsigned votes_so_far_ = 0;
  unsigned barrier_votes_ = 0;
  unsigned operations_done_ = 0;
};

}  // namespace plcuda::device
