#include "device/core.hpp"

#include <bit>

#include "device/faults.hpp"
#include "device/limits.hpp"
#include "device/reinforcements.hpp"

namespace plcuda::device {

namespace context = boost::context::detail;

static_assert(std::endian::native == std::endian::little &&
              sizeof(cpu::Resumption) == sizeof(context::transfer_t) &&
              offsetof(context::transfer_t, fctx) == 0);

Core::Core() { idle_.reserve(cpu::most_threads_in_block); }

std::byte* Core::dynamic_shared() {
  thread_local const DeviceMapping buffer(limits::shared_bytes_on_request);
  return buffer.data();
}

void Core::work_on(Grid& grid) {
  grid_ = &grid;
  worker().enter_lane(grid.lane);
  dynamic_shared();  // So that it is not first mapped on a fiber.
  position::block_size = grid.block;
  position::grid_size = grid.size;
  thread_count_ = grid.threads_in_block();
  if (start_next_block()) {
    current_ = this;
    switch_to(fresh_fiber());
    current_ = nullptr;
  }
}

bool Core::start_next_block() {
  if (blocks_taken_.empty() && (blocks_taken_ = grid_->supply->take()).empty()) {
    return false;
  }
  position::block = position::index_of(blocks_taken_.next++, grid_->size);
  polling_since_.reset();
  first_unstarted_ = 0;
  any_has_waited_ = false;
  return true;
}

void Core::enter(context::transfer_t from) {
  plcuda_cpu_suspended = from.fctx;
  current_->start_threads();
}

// The kernel's loop comes back here only if none of its threads has waited.
void Core::start_threads() {
  running_->outermost_frame = __builtin_frame_address(0);
  do {
    position::thread = position::index_of(first_unstarted_, grid_->block);
    plcuda_cpu_thread_has_waited = false;
    grid_->kernel.run_threads(grid_->closure);
  } while (!any_has_waited_ && start_next_block());

  if (any_has_waited_) {
    threads_.returned(std::exchange(first_unstarted_, thread_count_), thread_count_);
  }
  abandon_fiber();
}

void Core::end_thread() {
  threads_.returned(running_->thread, running_->thread + 1);
  abandon_fiber();
}

// The next may be this same fiber made afresh, which overwrites only the top of its stack.
void Core::abandon_fiber() {
  file_suspended_context();
  idle_.push_back(running_);
  running_ = any_has_waited_ ? &choose_next() : &home_;
  show_to_kernel(*running_);
  jump(running_->context, *running_->result);
  __builtin_unreachable();
}

// Those that this fiber ran before it have returned.
void Core::keep_fiber() {
  const unsigned thread = position::thread_number();
  if (thread < first_unstarted_ || thread >= thread_count_) {
    faults::fail(Error(sqlstate::external_routine_exception, "threadIdx was changed"));
  }
  if (!std::exchange(any_has_waited_, true)) {
    threads_.begin(thread_count_);
  }
  if (thread != first_unstarted_) {
    threads_.returned(first_unstarted_, thread);
  }
  first_unstarted_ = thread + 1;
  running_->thread = thread;
  running_->thread_index = position::thread;
  fiber_of_[thread] = running_;
}

Core::Fiber& Core::choose_when_none_is_ready() {
  if (first_unstarted_ < thread_count_) {
    return fresh_fiber();
  }
  if (threads_.all_returned()) {
    return start_next_block() ? fresh_fiber() : home_;
  }
  if (threads_.any_paused()) {
    note_polling();
  }
  if (!threads_.wake_the_patient()) {
    report_deadlock();
  }
  return choose_next();
}

void Core::note_polling() {
  const auto now = std::chrono::steady_clock::now();
  if (!polling_since_) {
    polling_since_ = now;
  } else if (now - *polling_since_ > Reinforcements::patience) {
    grid_->supply->put_back(std::exchange(blocks_taken_, {}));
    grid_->reinforcements->call_for(now - *polling_since_);
  }
}

Core::Fiber& Core::fresh_fiber() {
  if (idle_.empty()) {
    try {
      idle_.push_back(&fibers_.emplace_back(Fiber{.stack = stacks_.take()}));
    } catch (const Error& error) {
      faults::fail(error);
    }
  }
  Fiber& fiber = *idle_.back();
  idle_.pop_back();
  if (idle_.size() >= 2) {
    prefetch_round(idle_[idle_.size() - 2]->stack.end() - 192);
  }
  fiber.thread = no_thread;
  fiber.last_error = cudaSuccess;
  fiber.context =
      context::make_fcontext(reinterpret_cast<void*>(fiber.stack.end()), fiber.stack.size, enter);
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
