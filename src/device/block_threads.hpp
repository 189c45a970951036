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
  static constexpr unsigned nobody = ~0U;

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

  // Each of these stops a running thread, until take_ready() gives it out again. What they return
  // then holds its result.
  const uint64_t& arrive_at_barrier(unsigned thread, bool vote) {
    warps_[thread / cpu::warp_size].at_barrier |= Lanes{1} << thread % cpu::warp_size;
    votes_so_far_ += vote ? 1 : 0;
    if (++at_barrier_ == live_) {
      open_barrier();
    }
    return barrier_votes_;
  }
  const uint64_t& arrive_in_warp(unsigned thread, unsigned members, cpu::WarpOperation operation,
                                 uint64_t value, unsigned source_lane);
  const uint64_t& ask_active_mask(unsigned thread, uint64_t site);
  const uint64_t& pause(unsigned thread);

  void returned(unsigned first, unsigned end);
  bool all_returned() const { return live_ == 0; }

  bool any_paused() const;

  // The lowest, so that a warp finishes its shuffles while its stacks are in the cache.
  unsigned take_ready() {
    if (ready_warps_ == 0) {
      return nobody;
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
    unsigned answers_put_off;
  };

  void make_ready(unsigned warp, Lanes lanes);
  void open_barrier();
  Lanes lanes_waiting_with(unsigned warp, unsigned lane) const;
  Lanes answer_active_masks(unsigned warp);
  void complete_if_all_came(unsigned warp, unsigned lane);

  std::array<Warp, cpu::most_threads_in_block / cpu::warp_size> warps_{};
  std::array<WarpRequest, cpu::most_threads_in_block> requests_{};
  unsigned warp_count_ = 0;
  Lanes ready_warps_ = 0;
  unsigned live_ = 0;
  unsigned at_barrier_ = 0;
  unsigned votes_so_far_ = 0;
  uint64_t barrier_votes_ = 0;
  unsigned operations_done_ = 0;
};

}  // namespace plcuda::device
