#include "device/crew.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "base/machine.hpp"
#include "channel/spin.hpp"
#include "device/core_thread.hpp"
#include "device/reinforcements.hpp"

namespace plcuda::device::crew {
namespace {

// Enough turns to even out the cores' loads, and few enough that taking one costs nothing.
constexpr uint64_t turns_for_each_core = 32;

// Some stacks are left for reinforcements.
constexpr size_t spare_stacks = 4096;

unsigned most_cores() {
  const size_t stacks = most_stacks() - std::min(most_stacks(), spare_stacks);
  return std::max<size_t>(1, stacks / cpu::most_threads_in_block);
}

// Launches tend to come in runs, and waking a thread takes longer than a small one.
void wait_for_change(const std::atomic<unsigned>& value, unsigned seen) {
  if (!channel::spin_until([&] { return value != seen; })) {
    value.wait(seen);
  }
}

class Helpers {
 public:
  // Lets that many join in. None has to: the launcher can do it all.
  void invite(Grid& grid, unsigned count) {
    for (; started_ < count; ++started_) {
      start_core_thread([this](Core& core) { help(core); });
    }
    grid_ = &grid;
    vacancies_ = static_cast<int>(count);
    ++invitations_;
    invitations_.notify_all();
  }

  // A helper counts itself as working before it looks for a vacancy, so none can slip in later.
  void dismiss() {
    vacancies_ = 0;
    for (unsigned seen = 0; (seen = working_) != 0;) {
      wait_for_change(working_, seen);
    }
  }

 private:
  [[noreturn]] void help(Core& core) {
    for (unsigned seen = 0;; wait_for_change(invitations_, seen)) {
      seen = invitations_;
      ++working_;
      if (vacancies_-- > 0) {
        core.work_on(*grid_);
      }
      if (--working_ == 0) {
        working_.notify_one();
      }
    }
  }

  unsigned started_ = 0;
  Grid* grid_ = nullptr;
  std::atomic<unsigned> invitations_ = 0;
  std::atomic<int> vacancies_ = 0;
  std::atomic<unsigned> working_ = 0;
};

// The cores that launching threads borrow.
class Launchers {
 public:
  Core& take() {
    std::unique_lock lock(mutex_);
    if (idle_.empty() && made_ < most_cores() - size() + 1) {
      ++made_;
      return *new Core;
    }
    returned_.wait(lock, [this] { return !idle_.empty(); });
    Core* const core = idle_.back();
    idle_.pop_back();
    return *core;
  }

  void give_back(Core& core) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(&core);
    returned_.notify_one();
  }

  unsigned made() const { return made_; }

 private:
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<Core*> idle_;
  std::atomic<unsigned> made_ = 0;
};

// Neither these cores nor the helpers are ever destroyed: fibers and threads wait inside them.
Launchers& launchers() {
  static auto* const all = new Launchers;
  return *all;
}

}  // namespace

unsigned size() {
  static const unsigned cores = std::min(usable_cores(), most_cores());
  return cores;
}

unsigned standing_cores() { return size() - 1 + launchers().made(); }

void run(Grid& grid) {
  static auto* const helpers = new Helpers;
  const uint64_t blocks = grid.block_count();
  BlockSupply supply(blocks, std::max<uint64_t>(1, blocks / (size() * turns_for_each_core)));
  grid.supply = &supply;
  Core& core = launchers().take();
  static std::mutex helpers_mutex;
  std::unique_lock has_helpers(helpers_mutex, std::defer_lock);
  const auto wanted = blocks > 1 && has_helpers.try_lock()
                          ? static_cast<unsigned>(std::min<uint64_t>(blocks, size()) - 1)
                          : 0;
  Reinforcements reinforcements(grid, wanted + 1);
  grid.reinforcements = &reinforcements;
  if (wanted != 0) {
    helpers->invite(grid, wanted);
  }
  core.work_on(grid);
  if (wanted != 0) {
    helpers->dismiss();
  }
  launchers().give_back(core);
}

}  // namespace plcuda::device::crew
