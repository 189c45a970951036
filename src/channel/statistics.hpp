// What plcuda.stat_functions shows. Every caller adds to it, with no lock.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <utility>

namespace plcuda::channel {

using Clock = std::chrono::steady_clock;

enum class Phase { compile, queue, transfer, run };
inline constexpr size_t phase_count = 4;

// Where one call's time went.
struct CallTimes {
  // Charges the time since the last lap, or since the start.
  void lap(Phase phase) {
    const Clock::time_point start = std::exchange(last_lap, Clock::now());
    spent[static_cast<size_t>(phase)] += last_lap - start;
  }

  Clock::time_point last_lap = Clock::now();
  std::array<std::chrono::nanoseconds, phase_count> spent{};
};

// It lies in shared memory, and is empty when zeroed.
class Statistics {
 public:
  static constexpr size_t most_functions = 16384;

  struct Totals {
    uint64_t calls = 0;
    uint64_t errors = 0;
    std::array<uint64_t, phase_count> nanoseconds{};
  };

  // A function that finds no room goes uncounted.
  void record(uint32_t database, uint32_t function, const CallTimes& times, bool has_failed);

  std::map<uint32_t, Totals> of_database(uint32_t database) const;
  void reset(uint32_t database);

 private:
  struct alignas(64) Entry {
    std::atomic<uint64_t> key;
    std::atomic<uint64_t> calls;
    std::atomic<uint64_t> errors;
    std::array<std::atomic<uint64_t>, phase_count> nanoseconds;
  };

  Entry* find_or_add(uint64_t key);

  std::array<Entry, most_functions> entries_;
};

}  // namespace plcuda::channel
