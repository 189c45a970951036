// A lane runs one call at a time. A private worker has only lane 0, to which all its threads
// belong. The shared worker numbers its lanes from 1, and has a thread for each.
#pragma once

#include <array>

#include "channel/protocol.hpp"

namespace plcuda::worker {

namespace lanes {

__attribute__((tls_model("initial-exec"))) inline constinit thread_local size_t current = 0;
inline constinit bool are_shared = false;

}  // namespace lanes

// A variable of which each lane has its own. Safe in a signal handler.
template <class T>
class PerLane {
 public:
  T* operator->() { return &slots_[lanes::current].value; }
  T& operator*() { return slots_[lanes::current].value; }

  template <class Visit>
  void for_each(Visit visit) {
    for (Slot& slot : slots_) {
      visit(slot.value);
    }
  }

 private:
  struct alignas(64) Slot {
    T value{};
  };

  std::array<Slot, channel::most_lanes + 1> slots_{};
};

}  // namespace plcuda::worker
