#include "dispatcher/survey.hpp"

namespace plcuda::dispatcher {
namespace {

using namespace std::chrono_literals;
using State = ActivityRecord::State;

// A connection that calls in a loop is busy between its calls too.
constexpr auto recently = 10ms;

ActivityRecord describe(const Worker& worker) {
  return {.worker = worker.pid(),
          .is_shared = worker.kind().is_shared,
          .device = worker.kind().device,
          .database = worker.kind().database,
          .state = worker.is_dying() ? State::stopping : State::idle};
}

ActivityRecord describe(const Worker& worker, const Seat& seat) {
  const channel::ControlBlock& control = seat.control();
  ActivityRecord record = describe(worker);
  record.backend = seat.tenant();
  record.role = seat.lease().role;
  record.function = seat.lease().function;
  record.device_bytes = control.device_bytes;
  if (seat.abandoned_at()) {
    record.state = State::stopping;
  } else if (seat.is_in_use() && !worker.is_dying()) {
    record.state = State::running;
    if (const uint64_t number = control.request_number;
        number != 0 && number == control.progress_number) {
      record.progress = {control.progress_done, control.progress_total};
    }
  }
  return record;
}

}  // namespace

// A shared worker has a record for each call, and one for itself with what its other lanes hold.
std::vector<ActivityRecord> list_activity(const Pool& pool) {
  std::vector<ActivityRecord> records;
  for (const Worker& worker : pool.workers()) {
    ActivityRecord rest = describe(worker);
    bool any_call = false;
    for (const Seat& seat : worker.seats()) {
      if (!worker.kind().is_shared || seat.is_in_use() || seat.abandoned_at()) {
        records.push_back(describe(worker, seat));
        any_call = true;
      } else {
        rest.device_bytes += seat.control().device_bytes;
      }
    }
    if (!any_call || rest.device_bytes != 0) {
      records.push_back(rest);
    }
  }
  for (const Ticket& ticket : pool.queue()) {
    records.push_back({.is_shared = ticket.kind->is_shared,
                       .device = ticket.kind->device,
                       .database = ticket.kind->database,
                       .backend = ticket.client->backend,
                       .role = ticket.role,
                       .function = ticket.function,
                       .state = State::queued});
  }
  return records;
}

channel::DeviceId least_busy_device(const Pool& pool, const Request& request) {
  struct Load {
    auto operator<=>(const Load&) const = default;

    size_t calls = 0;
    bool is_a_move = true;
    size_t private_workers = 0;
  };
  const channel::DeviceRange devices = request.devices;
  std::vector<Load> loads(std::max(devices.count, 1));
  Load elsewhere;
  const auto load_of = [&](channel::DeviceId device) -> Load& {
    return devices.holds(device) ? loads[channel::number_of(device)] : elsewhere;
  };

  load_of(request.worker.device).is_a_move = false;
  const Clock::time_point now = Clock::now();
  for (const Worker& worker : pool.workers()) {
    Load& load = load_of(worker.kind().device);
    load.private_workers += worker.kind().is_shared ? 0 : 1;
    for (const Seat& seat : worker.seats()) {
      const bool is_another_at_work =
          seat.tenant() != request.backend && now - seat.lease().last_use.load() < recently;
      load.calls += seat.is_in_use() || is_another_at_work ? 1 : 0;
    }
  }
  for (const Ticket& ticket : pool.queue()) {
    ++load_of(ticket.kind->device).calls;
  }
  return devices.at(static_cast<int>(std::min_element(loads.begin(), loads.end()) - loads.begin()));
}

}  // namespace plcuda::dispatcher
