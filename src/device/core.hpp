#pragma once

#include <boost/context/fiber.hpp>
#include <deque>
#include <vector>

#include "device/block_threads.hpp"
#include "device/grid.hpp"
#include "device/stacks.hpp"

namespace plcuda::device {

// Runs one block at a time, on the system thread that calls it.
//
// A fiber runs the block's threads one after another in a plain loop. Only when a thread waits does
// it keep that fiber, and another takes up the loop. So a kernel that never waits never switches.
class Core {
 public:
  // The one whose kernel the calling thread is in, if any.
  static Core* current() { return current_; }

  Core();
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  // Returns when the grid has no more blocks to give.
  void work_on(Grid& grid);

  // `record` tells the BlockThreads what the running thread waits for. Returns when that has come.
  template <class Record>
  const BlockThreads& wait(unsigned thread, const void* call_site, Record record) {
    if (running_->thread == no_thread) {
      keep_fiber_for(thread);
    }
    running_->call_site = call_site;
    record(threads_);
    switch_to(choose_next());
    return threads_;
  }

  const Grid& grid() const { return *grid_; }
  const cpu::Block& block() const { return block_; }
  Range stack() const { return running_->stack; }
  std::byte* dynamic_shared() const { return dynamic_shared_; }
  cpu::PendingLaunch*& pending_launch() { return running_->pending_launch; }
  cudaError_t& last_error() { return running_->last_error; }

 private:
  static constexpr unsigned no_thread = ~0U;

  struct Fiber {
    boost::context::fiber context;  // Empty while it runs.
    unsigned thread = no_thread;    // The one that has waited on it.
    const void* call_site = nullptr;
    cpu::PendingLaunch* pending_launch = nullptr;
    cudaError_t last_error = cudaSuccess;
    Range stack;
  };

  [[noreturn]] void serve();
  void keep_fiber_for(unsigned thread);
  bool start_next_block();
  Fiber& take_idle_fiber();
  Fiber& choose_when_none_is_ready();
  [[noreturn]] void report_deadlock() const;

  Fiber& choose_next() {
    const std::optional<unsigned> thread = threads_.take_ready();
    return thread ? *fiber_of_[*thread] : choose_when_none_is_ready();
  }

  void switch_to(Fiber& next) {
    if (&next != running_) {
      previous_ = std::exchange(running_, &next);
      boost::context::fiber suspended = std::move(next.context).resume();
      previous_->context = std::move(suspended);
    }
  }

  __attribute__((tls_model("initial-exec"))) static inline thread_local Core* current_ = nullptr;

  Grid* grid_ = nullptr;
  uint64_t next_block_ = 0;
  uint64_t end_of_blocks_taken_ = 0;

  cpu::Block block_{};
  unsigned thread_count_ = 0;
  unsigned first_unstarted_ = 0;
  bool any_has_waited_ = false;  // Until then `threads_` is not set up.
  BlockThreads threads_;
  std::array<Fiber*, cpu::most_threads_in_block> fiber_of_{};

  Fiber home_;  // Stands for the system thread's own stack.
  Fiber* running_ = &home_;
  Fiber* previous_ = nullptr;
  std::deque<Fiber> fibers_;
  std::vector<Fiber*> idle_;
  Stacks stacks_;
  std::byte* dynamic_shared_;
};

}  // namespace plcuda::device
