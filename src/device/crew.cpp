#include "device/crew.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <csignal>

#include "base/error.hpp"
#include "base/files.hpp"
#include "channel/spin.hpp"

namespace plcuda::device::crew {
namespace {

// A helper only hands over to fibers, and its stack counts as the function's memory.
constexpr size_t helper_stack_bytes = size_t{256} << 10;
constexpr size_t signal_stack_bytes = size_t{256} << 10;

// Enough turns to even out the cores' loads, and few enough that taking one costs nothing.
constexpr uint64_t turns_for_each_core = 32;

// A full block of waiting threads takes two mappings a stack, and the system allows only so many.
unsigned cores_that_can_be_mapped() {
  const std::string text = try_read_file("/proc/sys/vm/max_map_count").value_or("");
  unsigned mappings = 65530;
  std::from_chars(text.data(), text.data() + text.size(), mappings);
  return mappings / 4 * 3 / (2 * cpu::most_threads_in_block);
}

unsigned count_cores() {
  cpu_set_t allowed;
  const auto cores = static_cast<unsigned>(sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                               ? CPU_COUNT(&allowed)
                                               : sysconf(_SC_NPROCESSORS_ONLN));
  return std::max(1U, std::min(cores, cores_that_can_be_mapped()));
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
      start_one();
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
  struct Helper {
    Helpers& crew;
    Core core{};
    std::byte* signal_stack = map_for_device(signal_stack_bytes);
  };

  void start_one() {
    auto* const helper = new Helper{*this};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, helper_stack_bytes);
    pthread_t thread{};
    const int status = pthread_create(
        &thread, &attributes,
        [](void* self) -> void* {
          static_cast<Helper*>(self)->crew.help(*static_cast<Helper*>(self));
        },
        helper);
    pthread_attr_destroy(&attributes);
    if (status != 0) {
      delete helper;
      throw os_error("start a thread for the CPU device", status);
    }
  }

  [[noreturn]] void help(Helper& helper) {
    const stack_t for_signals{helper.signal_stack, 0, signal_stack_bytes};
    sigaltstack(&for_signals, nullptr);
    for (unsigned seen = 0;; wait_for_change(invitations_, seen)) {
      seen = invitations_;
      ++working_;
      if (vacancies_-- > 0) {
        helper.core.work_on(*grid_);
      }
      if (--working_ == 0) {
        working_.notify_one();
      }
    }
  }

  unsigned started_ = 0;
  Grid* grid_ = nullptr;
  std::atomic<unsigned> invitations_ = 0;
  alignas(64) std::atomic<int> vacancies_ = 0;
  std::atomic<unsigned> working_ = 0;
};

}  // namespace

unsigned size() {
  static const unsigned cores = count_cores();
  return cores;
}

// Neither this nor the helpers are ever destroyed: fibers and threads wait inside them.
Core& launchers_core() {
  static auto* const core = new Core;
  return *core;
}

void run(Grid& grid) {
  static auto* const helpers = new Helpers;
  const uint64_t blocks = grid.block_count();
  grid.blocks_at_a_time = std::max<uint64_t>(1, blocks / (size() * turns_for_each_core));
  const auto wanted = static_cast<unsigned>(std::min<uint64_t>(blocks, size()) - 1);
  Core& core = launchers_core();
  if (wanted != 0) {
    helpers->invite(grid, wanted);
  }
  core.work_on(grid);
  if (wanted != 0) {
    helpers->dismiss();
  }
}

}  // namespace plcuda::device::crew
