#include "device/core.hpp"

#include "device/faults.hpp"
#include "device/limits.hpp"

namespace plcuda::device {
namespace {

namespace context = boost::context;

// Boost.Context's notion of a stack allocator, for a stack that is there already.
struct GivenStack {
  context::stack_context allocate() const {
    context::stack_context given;
    given.size = stack.size;
    given.sp = reinterpret_cast<void*>(stack.end());
    return given;
  }
  static void deallocate(context::stack_context& /*stack*/) {}

  Range stack;
};

}  // namespace

Core::Core() : dynamic_shared_(map_for_device(limits::shared_bytes_on_request)) {
  idle_.reserve(cpu::most_threads_in_block);
}

void Core::work_on(Grid& grid) {
  grid_ = &grid;
  next_block_ = end_of_blocks_taken_ = 0;
  block_.size = grid.block;
  block_.grid = grid.size;
  thread_count_ = grid.threads_in_block();
  if (start_next_block()) {
    current_ = this;
    switch_to(take_idle_fiber());
    current_ = nullptr;
  }
}

bool Core::start_next_block() {
  if (next_block_ == end_of_blocks_taken_) {
    const uint64_t count = grid_->block_count();
    next_block_ = std::min(grid_->next_block.fetch_add(grid_->blocks_at_a_time), count);
    end_of_blocks_taken_ = std::min(next_block_ + grid_->blocks_at_a_time, count);
    if (next_block_ == count) {
      return false;
    }
    const uint64_t row = next_block_ / block_.grid.x;
    block_.index = {static_cast<unsigned>(next_block_ % block_.grid.x),
                    static_cast<unsigned>(row % block_.grid.y),
                    static_cast<unsigned>(row / block_.grid.y)};
  } else if (++block_.index.x == block_.grid.x) {
    block_.index.x = 0;
    if (++block_.index.y == block_.grid.y) {
      block_.index.y = 0;
      ++block_.index.z;
    }
  }
  ++next_block_;
  first_unstarted_ = 0;
  any_has_waited_ = false;
  return true;
}

// A fiber's whole life. It is resumed here whenever there are threads to start.
void Core::serve() {
  Fiber& self = *running_;
  for (;;) {
    const unsigned first = block_.first_thread = first_unstarted_;
    self.thread = no_thread;
    self.last_error = cudaSuccess;
    grid_->kernel.run_threads(grid_->closure, block_);

    if (!any_has_waited_ && start_next_block()) {
      continue;
    }
    idle_.push_back(&self);
    if (!any_has_waited_) {
      switch_to(home_);
      continue;
    }
    if (self.thread != no_thread) {
      threads_.returned(self.thread, self.thread + 1);
    } else {
      threads_.returned(first, first_unstarted_ = thread_count_);
    }
    switch_to(choose_next());
  }
}

// Those that this fiber ran before it have returned.
void Core::keep_fiber_for(unsigned thread) {
  if (thread < first_unstarted_ || thread >= thread_count_) {
    faults::fail(Error(sqlstate::external_routine_exception, "threadIdx or blockDim was changed"));
  }
  if (!std::exchange(any_has_waited_, true)) {
    threads_.begin(thread_count_);
  }
  if (thread != first_unstarted_) {
    threads_.returned(first_unstarted_, thread);
  }
  first_unstarted_ = thread + 1;
  running_->thread = thread;
  fiber_of_[thread] = running_;
}

Core::Fiber& Core::choose_when_none_is_ready() {
  if (first_unstarted_ < thread_count_) {
    return take_idle_fiber();
  }
  if (threads_.all_returned()) {
    return start_next_block() ? take_idle_fiber() : home_;
  }
  if (!threads_.wake_the_patient()) {
    report_deadlock();
  }
  return choose_next();
}

Core::Fiber& Core::take_idle_fiber() {
  if (!idle_.empty()) {
    Fiber& fiber = *idle_.back();
    idle_.pop_back();
    return fiber;
  }
  Fiber& fiber = fibers_.emplace_back();
  try {
    fiber.stack = stacks_.take();
  } catch (const Error& error) {
    faults::fail(error);
  }
  fiber.context = context::fiber(std::allocator_arg, GivenStack{fiber.stack},
                                 [this](context::fiber&& starter) -> context::fiber {
                                   previous_->context = std::move(starter);
                                   serve();
                                 });
  return fiber;
}

void Core::report_deadlock() const {
  std::vector<faults::StuckThreads> groups;
  for (const BlockThreads::Stuck& stuck : threads_.describe_deadlock()) {
    groups.push_back({stuck, fiber_of_[stuck.thread]->call_site});
  }
  faults::deadlock(groups);
}

}  // namespace plcuda::device
