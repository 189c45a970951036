// What a running kernel calls.
#include <chrono>
#include <thread>

#include "device/core.hpp"
#include "device/crew.hpp"
#include "device/faults.hpp"
#include "device/limits.hpp"
#include "device/loaded_code.hpp"

using namespace plcuda;
using namespace plcuda::device;

namespace {

using Clock = std::chrono::steady_clock;

[[noreturn]] void called_from_host() {
  faults::fail(Error(sqlstate::external_routine_exception, "host code called a device function")
                   .hint("Barriers, shuffles and votes work only in a kernel."));
}

[[noreturn]] void lane_not_in_mask(unsigned thread, unsigned members) {
  faults::fail(
      Error(sqlstate::external_routine_exception,
            "a lane joined a warp operation whose mask leaves it out")
          .detail("The lane is {} and the mask {:#010x}.", thread % cpu::warp_size, members));
}

Core& running_core() {
  Core* const core = Core::current();
  if (core == nullptr) {
    called_from_host();
  }
  return *core;
}

}  // namespace

unsigned plcuda_cpu_barrier(unsigned thread, bool vote) {
  const auto arrive = [=](BlockThreads& threads) { threads.arrive_at_barrier(thread, vote); };
  return running_core().wait(thread, __builtin_return_address(0), arrive).barrier_votes();
}

uint64_t plcuda_cpu_warp(unsigned thread, unsigned members, cpu::WarpOperation operation,
                         uint64_t value, unsigned source_lane) {
  Core& core = running_core();
  if ((members >> thread % cpu::warp_size & 1) == 0) {
    lane_not_in_mask(thread, members);
  }
  const auto arrive = [=](BlockThreads& threads) {
    threads.arrive_in_warp(thread, {members, operation, value, source_lane});
  };
  return core.wait(thread, __builtin_return_address(0), arrive).warp_result(thread);
}

unsigned plcuda_cpu_active_mask(unsigned thread, unsigned site) {
  const auto ask = [=](BlockThreads& threads) { threads.ask_active_mask(thread, site); };
  return running_core().wait(thread, nullptr, ask).warp_result(thread);
}

// Atomics come here, and Thrust runs them on the host.
void plcuda_cpu_pause(unsigned thread, unsigned nanoseconds) {
  using namespace std::chrono_literals;
  constexpr std::chrono::nanoseconds longest = 1ms;  // As on a GPU.
  constexpr std::chrono::nanoseconds shortest_worth_a_system_call = 20us;
  const auto duration = std::min(std::chrono::nanoseconds(nanoseconds), longest);
  const bool sleeps = duration >= shortest_worth_a_system_call;

  // Set first, so that the threads of a block sleep side by side.
  const Clock::time_point end = sleeps ? Clock::now() + duration : Clock::time_point();
  if (Core* const core = Core::current()) {
    core->wait(thread, nullptr, [=](BlockThreads& threads) { threads.pause(thread); });
  }
  if (sleeps) {
    std::this_thread::sleep_until(end);
  }
}

// A thread of the host's can ask before it launches anything.
void* plcuda_cpu_dynamic_shared() {
  const Core* const core = Core::current();
  return (core != nullptr ? *core : crew::launchers_core()).dynamic_shared();
}

bool plcuda_cpu_is_local(const void* address) {
  const Core* const core = Core::current();
  return core != nullptr && core->stack().holds(number_of(address));
}

bool plcuda_cpu_is_shared(const void* address) {
  const Range dynamic{number_of(running_core().dynamic_shared()), limits::shared_bytes_on_request};
  return dynamic.holds(number_of(address)) ||
         loaded_code::thread_variables_round(number_of(address)).has_value();
}

bool plcuda_cpu_is_static(const void* address) {
  return loaded_code::segment_round(number_of(address)).has_value();
}

long long plcuda_cpu_clock() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

void plcuda_cpu_trap() {
  faults::fail(Error(sqlstate::external_routine_exception, "__trap was called"));
}
