// The memory that the dispatcher shares with all callers, and with no worker.
#pragma once

#include "channel/protocol.hpp"
#include "channel/statistics.hpp"

namespace plcuda::channel {

// The right to use one lane. Its holder keeps it between calls, and marks each call here, so a
// warm call sends the dispatcher nothing. Only a lease that is not in use can be taken back.
struct alignas(64) Lease {
  enum class State : uint64_t { idle, in_use, closed };

  // No number comes twice, so a former holder can change nothing.
  bool change(uint64_t number, State from, State to) {
    uint64_t expected = word_of(number, from);
    return word.compare_exchange_strong(expected, word_of(number, to));
  }
  void begin(uint64_t number) { word = word_of(number, State::in_use); }
  State state() const { return static_cast<State>(word & 3); }

  static uint64_t word_of(uint64_t number, State state) {
    return number << 2 | static_cast<uint64_t>(state);
  }

  std::atomic<uint64_t> word;
  std::atomic<bool> is_recalled;  // Others are waiting: close it after this call.

  // Of the present or the last call.
  std::atomic<bool> has_served_several_roles;
  std::atomic<uint32_t> role;
  std::atomic<uint32_t> function;
  std::atomic<uint32_t> idle_timeout_ms;  // 0 for none.
  std::atomic<Clock::time_point> last_use;
};

struct Board {
  static constexpr size_t most_leases = 8192;

  Statistics statistics;
  std::array<Lease, most_leases> leases;

  // From DROP EXTENSION until the next hello or lease, open connections do not keep the dispatcher.
  std::atomic<bool> is_winding_down;
};

}  // namespace plcuda::channel
