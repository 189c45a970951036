#include "device/reinforcements.hpp"

#include <sched.h>

#include <cstdio>

#include "base/error.hpp"
#include "device/core_thread.hpp"
#include "device/crew.hpp"

namespace plcuda::device {

using namespace std::chrono_literals;

Reinforcements::~Reinforcements() {
  std::unique_lock lock(mutex_);
  finished_.wait(lock, [this] { return running_ == 0; });
}

void Reinforcements::note_polling() {
  constexpr auto patience = 100ms;
  constexpr auto long_enough_to_warn = 5s;
  constexpr unsigned growth = 8;

  std::unique_lock lock(mutex_);
  const uint64_t started = std::min(grid_.next_block.load(), grid_.block_count());
  const Clock::time_point now = Clock::now();
  if (std::exchange(blocks_started_, started) != started) {
    since_ = now;
  } else if (started < grid_.block_count() && now - since_ > patience) {
    const uint64_t wanted =
        std::min<uint64_t>(grid_.block_count() - started, uint64_t{growth} * (cores_ + added_));
    uint64_t count = 0;
    while (count < wanted && add_thread()) {
      ++count;
    }
    if (count != 0) {
      since_ = now;
    } else if (now - since_ > long_enough_to_warn && !std::exchange(warned_, true)) {
      // It may only be slow, so this is no error.
      fmt::print(
          stderr,
          "kernel \"{}\" may be waiting for blocks that cannot start: the CPU device runs {} "
          "of its {} at once\n",
          grid_.kernel.name, cores_ + added_, grid_.block_count());
    }
  }
  if (added_ != 0) {
    lock.unlock();
    sched_yield();
  }
}

bool Reinforcements::add_thread() {
  constexpr size_t overhead_in_stacks = 4;
  const size_t spare_stacks =
      most_stacks() - std::min(most_stacks(), size_t{crew::size()} * cpu::most_threads_in_block);
  if (cores_ + added_ >= most_blocks ||
      (added_ + 1) * (grid_.threads_in_block() + overhead_in_stacks) > spare_stacks) {
    return false;
  }
  try {
    start_core_thread([this](Core& core) {
      core.work_on(grid_);
      const std::lock_guard lock(mutex_);
      --running_;
      finished_.notify_one();
    });
  } catch (const std::exception&) {
    return false;
  }
  ++added_;
  ++running_;
  return true;
}

}  // namespace plcuda::device
