#pragma once

#include <array>
#include <chrono>
#include <optional>

#include "channel/backend_link.hpp"
#include "worker/arguments.hpp"
#include "worker/leak_watch.hpp"
#include "worker/module.hpp"

namespace plcuda::worker {

// Answers the backend's requests, and between them gives back memory that is no longer used.
class Server {
 public:
  Server();

  // Returns when the backend has gone, or the worker has retired or been idle too long.
  void run();

 private:
  using Clock = std::chrono::steady_clock;

  void load(const channel::Request& request);
  void vacate(size_t slot);
  void call(const channel::Request& request);
  void watch_for_leaks();
  void sweep();
  bool tend_while_idle();
  std::optional<std::chrono::milliseconds> time_to_next_chore() const;

  channel::BackendLink link_;
  Arguments arguments_{link_.arguments()};
  std::array<std::optional<Module>, channel::module_slots> modules_;

  LeakWatch leak_watch_;
  size_t libraries_at_last_check_ = 0;
  unsigned calls_since_leak_check_ = 0;
  Clock::time_point next_leak_check_;

  Clock::time_point last_call_;
  Clock::time_point next_sweep_;
  int sweeps_due_ = 0;  // Until all that the calls so far have used is given back.
  bool large_buffers_used_ = false;
  std::chrono::milliseconds idle_timeout_{0};
};

}  // namespace plcuda::worker
