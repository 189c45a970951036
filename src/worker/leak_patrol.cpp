#include "worker/leak_patrol.hpp"

#include "worker/gpu_memory.hpp"
#include "worker/libraries.hpp"
#include "worker/per_lane.hpp"
#include "worker/running_call.hpp"

namespace plcuda::worker {
namespace {

constexpr std::chrono::milliseconds check_interval{20};
constexpr unsigned most_calls_between_checks = 100;

// What other lanes' calls hold for the moment cannot be told from a leak.
constexpr size_t allowance_for_a_call = size_t{256} << 20;
constexpr std::chrono::seconds longest_suspicion{3};

}  // namespace

void LeakPatrol::before_call(bool is_persistent) {
  ++running_;
  if (!lanes::are_shared) {
    watch_.excuse_growth(is_persistent);
  }
}

void LeakPatrol::after_call(Clock::time_point now) {
  const size_t others = --running_;
  if (running_call::worker_must_retire()) {
    return;
  }
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) {
    return;
  }
  if (libraries_kept() != libraries_at_last_check_ || lanes::current > highest_lane_) {
    libraries_at_last_check_ = libraries_kept();
    highest_lane_ = std::max(highest_lane_, lanes::current);
    watch_.accept_present_use();
  }
  if ((++calls_since_check_ < most_calls_between_checks || lanes::are_shared) &&
      now < next_check_) {
    return;
  }
  calls_since_check_ = 0;
  next_check_ = now + check_interval;
  if (!watch_.leaked_too_much(
          lanes::are_shared ? gpu_memory::bytes_on_host() + others * allowance_for_a_call : 0)) {
    suspicious_since_.reset();
    return;
  }
  suspicious_since_ = suspicious_since_.value_or(now);
  if (others + running_ == 0 || now - *suspicious_since_ > longest_suspicion) {
    running_call::retire_worker();
  }
}

}  // namespace plcuda::worker
