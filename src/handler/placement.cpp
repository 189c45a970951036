#include "handler/placement.hpp"

#include "async/calls.hpp"
#include "settings/device.hpp"
#include "supervisor/dispatcher_connection.hpp"

namespace plcuda::handler {
namespace {

using namespace std::chrono_literals;
using channel::Clock;
using channel::DeviceId;
using channel::DeviceRange;

// Asking costs more than a short call.
constexpr auto time_between_questions = 10ms;

DeviceId least_busy(DeviceRange devices, std::optional<DeviceId> present) {
  using channel::dispatcher::Request;
  Request request{.kind = Request::Kind::place, .devices = devices};
  request.worker.device = present.value_or(devices.at(devices.count));
  return supervisor::ask_dispatcher(request).device;
}

// The dispatcher does not know of calls that the agent has yet to bring to it.
DeviceId spread_own_calls(DeviceRange devices, DeviceId best) {
  for (int number = 0; number < devices.count; ++number) {
    if (async::unfinished_on(devices.at(number)) < async::unfinished_on(best)) {
      best = devices.at(number);
    }
  }
  return best;
}

}  // namespace

DeviceId choose_device(bool is_concurrent, bool is_asynchronous) {
  if (const std::optional<DeviceId> fixed = settings::fixed_device()) {
    return *fixed;
  }
  const DeviceRange devices = settings::devices();
  if (!is_concurrent) {
    // A move would cost a new worker, and what persistent functions have kept.
    static std::optional<DeviceId> own;
    if (!own || !devices.holds(*own)) {
      own = least_busy(devices, std::nullopt);
    }
    return *own;
  }
  static std::optional<DeviceId> last;
  static Clock::time_point asked_at;
  if (!last || !devices.holds(*last) || Clock::now() - asked_at > time_between_questions) {
    last = least_busy(devices, last);
    asked_at = Clock::now();
  }
  return is_asynchronous ? spread_own_calls(devices, *last) : *last;
}

}  // namespace plcuda::handler
