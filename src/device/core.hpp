#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <chrono>
#include <deque>
#include <utility>
#include <vector>

#include "device/block_supply.hpp"
#include "device/block_threads.hpp"
#include "device/grid.hpp"
#include "device/position.hpp"
#include "device/stacks.hpp"

namespace plcuda::device {

// Runs one block at a time, on the system thread that calls it.
//
// A fiber runs the block's threads one after another in a plain loop. Only when a thread waits does
// it keep that fiber, and another takes up the loop. So a kernel that never waits never switches.
//
// A processor predicts each return from the calls that it has seen, so every return after a switch
// is mispredicted, which costs more than the switch. Hence there are none: a wait ends in a tail
// call of Boost's primitive, which jumps straight into the next thread's kernel, and a fiber that
// has finished is abandoned where it stands.
class Core {
 public:
  // The one whose kernel the calling thread is in, if any.
  static Core* current() { return current_; }

  Core();
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  // Returns when the grid has no more blocks to give.
  void work_on(Grid& grid);

  // `record` tells the BlockThreads what the running thread waits for, and returns where its result
  // will be. The caller must return what this does, at once.
  template <class Record>
  __attribute__((always_inline)) cpu::Resumption wait(const void* call_site, Record record) {
    Fiber& self = *running_;
    if (self.thread == no_thread) {
      keep_fiber();
    }
    self.call_site = call_site;
    self.result = &record(threads_, self.thread);
    return switch_to(choose_next());
  }

  // For a thread that has waited, and now returned.
  [[noreturn]] void end_thread();

  const Grid& grid() const { return *grid_; }
  Range stack() const { return running_->stack; }
  const void* outermost_frame() const { return running_->outermost_frame; }

  // The calling thread's, which a module remembers whatever core that thread runs next.
  static std::byte* dynamic_shared();
  cpu::PendingLaunch*& pending_launch() { return running_->pending_launch; }
  cudaError_t& last_error() { return running_->last_error; }

 private:
  static constexpr unsigned no_thread = ~0U;
  static constexpr uint64_t no_result = 0;

  struct Fiber {
    void* context = nullptr;
    unsigned thread = no_thread;  // The one that has waited on it.
    uint3 thread_index{};
    const uint64_t* result = &no_result;
    const void* call_site = nullptr;
    cpu::PendingLaunch* pending_launch = nullptr;
    cudaError_t last_error = cudaSuccess;
    const void* outermost_frame = nullptr;  // Where the kernel was called from.
    Range stack;
  };

  [[noreturn]] static void enter(boost::context::detail::transfer_t from);
  [[noreturn]] void start_threads();
  [[noreturn]] void abandon_fiber();
  void keep_fiber();
  bool start_next_block();
  void note_polling();
  Fiber& fresh_fiber();
  Fiber& choose_when_none_is_ready();
  [[noreturn]] void report_deadlock() const;

  Fiber& choose_next() {
    const unsigned thread = threads_.take_ready();
    if (thread == BlockThreads::nobody) {
      return choose_when_none_is_ready();
    }
    if (const Fiber* const later = fiber_of_[(thread + 2) % fiber_of_.size()]) {
      prefetch_round(number_of(later->context));
    }
    return *fiber_of_[thread];
  }

  // Each stack is on a page of its own, which a switch would otherwise have to wait for.
  static void prefetch_round(uintptr_t address) {
    for (const uintptr_t line : {address - 64, address, address + 64, address + 128}) {
      __builtin_prefetch(reinterpret_cast<const void*>(line), 1);
    }
  }

  // Only whoever is resumed learns the context that a switch has left, and hands it back to us.
  void file_suspended_context() { *std::exchange(suspended_, &abandoned_) = plcuda_cpu_suspended; }

  static void show_to_kernel(const Fiber& fiber) {
    position::thread = fiber.thread_index;
    plcuda_cpu_thread_has_waited = true;
    plcuda_cpu_stack_start = reinterpret_cast<const void*>(fiber.stack.start);
    plcuda_cpu_stack_end = reinterpret_cast<const void*>(fiber.stack.end());
  }

  __attribute__((always_inline)) cpu::Resumption switch_to(Fiber& next) {
    file_suspended_context();
    show_to_kernel(next);
    if (&next == running_) {
      return cpu::Resumption{*next.result} << 64;
    }
    suspended_ = &std::exchange(running_, &next)->context;
    return jump(next.context, *next.result);
  }

  // A Resumption is returned as a transfer_t is, and only a call of the same type can be a tail
  // call.
  __attribute__((always_inline)) static cpu::Resumption jump(void* context, uint64_t result) {
    auto* const untyped = reinterpret_cast<void (*)()>(boost::context::detail::jump_fcontext);
    return reinterpret_cast<cpu::Resumption (*)(void*, uint64_t)>(untyped)(context, result);
  }

  __attribute__((tls_model("initial-exec"))) static inline thread_local Core* current_ = nullptr;

  Grid* grid_ = nullptr;
  BlockSupply::Blocks blocks_taken_;

  unsigned thread_count_ = 0;
  unsigned first_unstarted_ = 0;
  std::optional<std::chrono::steady_clock::time_point> polling_since_;
  bool any_has_waited_ = false;  // Until then `threads_` is not set up.
  BlockThreads threads_;
  std::array<Fiber*, cpu::most_threads_in_block> fiber_of_{};

  Fiber home_;  // Stands for the system thread's own stack.
  Fiber* running_ = &home_;
  void* abandoned_ = nullptr;
  void** suspended_ = &abandoned_;
  std::deque<Fiber> fibers_;
  std::vector<Fiber*> idle_;
  Stacks stacks_;
};

}  // namespace plcuda::device
