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

void Reinforcements::call_for(std::chrono::nanoseconds waited) {
  constexpr auto long_enough_to_warn = 5s;
  constexpr uint64_t growth = 8;

  sched_yield();  // There may be more threads than cores by now.
  const std::lock_guard lock(mutex_);
  if (Clock::now() - last_attempt_ < patience) {
    return;
  }
  uint64_t wanted = std::min(grid_.supply->left(), growth * (cores_ + added_));
  while (wanted > 0 && add_thread()) {
    --wanted;
  }
  last_attempt_ = Clock::now();
  // It may only be slow, so this is no error.
  if (wanted > 0 && waited > long_enough_to_warn && !std::exchange(warned_, true)) {
    fmt::print(stderr,
               "kernel \"{}\" may be waiting for blocks that cannot start: the CPU device runs {} "
               "of its {} at once\n",
               grid_.kernel.name, cores_ + added_, grid_.block_count());
  }
}

bool Reinforcements::add_thread() {
  constexpr size_t overhead_in_stacks = 32;
  constexpr size_t most_spare_stacks = 24'576;  // No memory limit covers them.
  const size_t crews_stacks = size_t{crew::standing_cores()} * cpu::most_threads_in_block;
  const size_t spare_stacks =
      std::min(most_stacks() - std::min(most_stacks(), crews_stacks), most_spare_stacks);
  if ((added_ + 1) * (grid_.threads_in_block() + overhead_in_stacks) > spare_stacks) {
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
