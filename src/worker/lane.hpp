#pragma once

#include <chrono>
#include <optional>

#include "channel/backend_link.hpp"
#include "worker/arguments.hpp"
#include "worker/leak_patrol.hpp"
#include "worker/module_table.hpp"

namespace plcuda::worker {

// What all of a worker's lanes have in common.
struct Commons {
  ModuleTable modules;
  LeakPatrol leaks;
};

// Answers the requests of one channel, and between them gives back memory that is no longer used.
// It belongs to the thread that makes it.
class Lane {
 public:
  Lane(channel::ChannelFiles files, Commons& commons);

  // Returns when the dispatcher has gone, or a private worker has retired.
  void run();

 private:
  using Clock = std::chrono::steady_clock;

  void provide_module(const channel::Request& request);
  void welcome_new_tenant();
  void call(const channel::Request& request);
  void sweep();
  void tend_while_idle();
  std::optional<std::chrono::milliseconds> time_to_next_sweep() const;

  channel::BackendLink link_;
  Commons& commons_;
  Arguments arguments_{link_.arguments()};
  std::optional<uint32_t> tenancy_;

  Clock::time_point next_sweep_;
  int sweeps_due_ = 0;  // Until all that the calls so far have used is given back.
  bool large_buffers_used_ = false;
};

}  // namespace plcuda::worker
