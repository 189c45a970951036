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

// As x86-64 and Arm lay it out.
struct Frame {
  const Frame* caller;
  const void* return_address;
};

uint64_t hash_of_calls(const void* site, const void* innermost, const void* outermost) {
  constexpr uint64_t odd_multiplier = 0x9e3779b97f4a7c15;
  uint64_t hash = number_of(site);
  for (const auto* frame = static_cast<const Frame*>(innermost);
       frame < frame->caller && frame->caller < outermost; frame = frame->caller) {
    hash = hash * odd_multiplier + number_of(frame->return_address);
  }
  return hash;
}

}  // namespace

cpu::Resumption plcuda_cpu_barrier(bool vote) {
  return running_core().wait(
      __builtin_return_address(0), [=](BlockThreads & threads, unsigned self) -> auto& {
        return threads.arrive_at_barrier(self, vote);
      });
}

cpu::Resumption plcuda_cpu_warp(unsigned members, cpu::WarpOperation operation, uint64_t value,
                                unsigned source_lane) {
  return running_core().wait(
      __builtin_return_address(0), [=](BlockThreads & threads, unsigned self) -> auto& {
        if ((members >> self % cpu::warp_size & 1) == 0) {
          lane_not_in_mask(self, members);
        }
        return threads.arrive_in_warp(self, members, operation, value, source_lane);
      });
}

cpu::Resumption plcuda_cpu_active_mask(const void* frame) {
  Core& core = running_core();
  const uint64_t path = hash_of_calls(__builtin_return_address(0), frame, core.outermost_frame());
  return core.wait(
      nullptr, [=](BlockThreads & threads, unsigned self) -> auto& {
        return threads.ask_active_mask(self, path);
      });
}

// Atomics come here, and Thrust runs them on the host.
cpu::Resumption plcuda_cpu_pause() {
  Core* const core = Core::current();
  return core == nullptr ? cpu::Resumption{}
                         : core->wait(
                               nullptr, [](BlockThreads & threads, unsigned self) -> auto& {
                                 return threads.pause(self);
                               });
}

void plcuda_cpu_end_thread() { running_core().end_thread(); }

void plcuda_cpu_sleep_until(long long clock) {
  std::this_thread::sleep_until(Clock::time_point(std::chrono::nanoseconds(clock)));
}

void* plcuda_cpu_dynamic_shared() { return Core::dynamic_shared(); }

bool plcuda_cpu_is_shared(const void* address) {
  const Range dynamic{number_of(Core::dynamic_shared()), limits::shared_bytes_on_request};
  return dynamic.holds(number_of(address)) ||
         loaded_code::thread_variables_round(number_of(address)).has_value();
}

long long plcuda_cpu_clock() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

void plcuda_cpu_trap() {
  faults::fail(Error(sqlstate::external_routine_exception, "__trap was called"));
}
