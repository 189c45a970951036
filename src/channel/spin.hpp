#pragma once

#include <sched.h>

#include <chrono>

namespace plcuda::channel {

// Waking a sleeping process costs more than a whole short call, so every wait starts by polling.
inline constexpr std::chrono::microseconds spin_time{100};

inline void relax_cpu() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// False if the time ran out.
template <class Condition>
bool spin_until(Condition done, std::chrono::nanoseconds limit = spin_time) {
  using Clock = std::chrono::steady_clock;
  constexpr int polls_between_yields = 64;
  Clock::time_point deadline{};
  for (;;) {
    for (int poll = 0; poll < polls_between_yields; ++poll) {
      if (done()) {
        return true;
      }
      relax_cpu();
    }
    const Clock::time_point now = Clock::now();
    if (deadline == Clock::time_point{}) {
      deadline = now + limit;
    } else if (now > deadline) {
      return false;
    }
    // On a busy machine the other side may be waiting for this very core.
    sched_yield();
  }
}

}  // namespace plcuda::channel
