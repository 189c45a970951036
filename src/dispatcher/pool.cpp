#include "dispatcher/pool.hpp"

#include "base/files.hpp"
#include "dispatcher/turns.hpp"

namespace plcuda::dispatcher {
namespace {

using namespace std::chrono_literals;

// Nobody says when a lease falls idle, so the pool looks this often.
constexpr auto with_callers_waiting = 250us;
constexpr auto with_long_calls_ahead = 2ms;
constexpr auto otherwise = 100ms;

bool is_serving_privately(const Worker& worker) {
  return worker.is_serving() && !worker.kind().is_shared;
}

// After a change of settings. A connection may well have a worker on each device.
bool is_superseded(const WorkerKind& old, const WorkerKind& wanted) {
  WorkerKind moved = old;
  moved.device = wanted.device;
  return moved != wanted;
}

}  // namespace

template <class Visit>
void Pool::for_each_seat(Visit visit) {
  for (Worker& worker : workers_) {
    for (Seat& seat : worker.seats()) {
      visit(worker, seat);
    }
  }
}

void Pool::adopt(const Policy& policy) {
  if (policy.read_at > policy_.read_at) {
    policy_ = policy;
  }
}

void Pool::enqueue(Client& client, const Request& request) {
  const Clock::time_point now = Clock::now();
  forget(client);
  auto kind = std::find(kinds_.begin(), kinds_.end(), request.worker);
  if (kind == kinds_.end()) {
    kind = kinds_.insert(kind, request.worker);
  }
  for (Worker& worker : workers_) {
    if (!kind->is_shared && is_serving_privately(worker) &&
        worker.seats().front().tenant() == client.backend &&
        (&worker.kind() == &*kind ? request.wants_new_worker
                                  : is_superseded(worker.kind(), *kind))) {
      worker.retire(now);
    }
  }
  queue_.insert(request.wants_new_worker ? queue_.begin() : queue_.end(),
                {&client, &*kind, request.role, request.function, request.wants_new_worker, now});
}

void Pool::leave(const Client& client) {
  for_each_seat([&](Worker& worker, Seat& seat) {
    if (seat.holder() == &client) {
      worker.abandon(seat, Clock::now());
    }
  });
}

void Pool::forget(const Client& client) {
  queue_.remove_if([&](const Ticket& ticket) { return ticket.client == &client; });
  for_each_seat([&](Worker& worker, Seat& seat) {
    if (seat.holder() == &client) {
      if (!seat.take_back()) {
        worker.abandon(seat, Clock::now());
      }
      seat.forget_holder();
    }
  });
}

void Pool::forget_backend(int32_t backend) {
  for_each_seat([backend](Worker& /*worker*/, Seat& seat) {
    if (seat.tenant() == backend) {
      seat.forget_tenant();
    }
  });
}

void Pool::retire_workers_of(uint32_t database) {
  for (Worker& worker : workers_) {
    if (worker.kind().database == database) {
      worker.retire(Clock::now());
    }
  }
}

void Pool::bury_dead_workers() {
  workers_.remove_if(
      [this](Worker& worker) { return worker.announce_if_dead(!policy_.is_enabled); });
}

std::chrono::microseconds Pool::schedule() {
  const Clock::time_point now = Clock::now();
  if (!policy_.is_enabled) {
    for (Worker& worker : workers_) {
      worker.kill(now);
    }
    for (const Ticket& ticket : std::exchange(queue_, {})) {
      ticket.client->send(disabled());
    }
  }
  for (Worker& worker : workers_) {
    worker.tend(now);
  }
  serve_queue(now);
  retire_unwanted(now);
  end_workers_of_dropped_databases(now);

  const bool any_is_unsettled = std::any_of(workers_.begin(), workers_.end(),
                                            [](const Worker& each) { return each.is_unsettled(); });
  if (queue_.empty()) {
    return any_is_unsettled ? with_long_calls_ahead : otherwise;
  }
  bool any_is_brief = false;
  for_each_seat([&](Worker& /*worker*/, Seat& seat) {
    any_is_brief = any_is_brief || now - seat.lease().last_use.load() < with_long_calls_ahead;
  });
  return any_is_brief ? with_callers_waiting : with_long_calls_ahead;
}

void Pool::serve_queue(Clock::time_point now) {
  places_coming_free_ = std::count_if(workers_.begin(), workers_.end(), [now](const Worker& each) {
    return !each.kind().is_shared && each.is_dying() && each.holds_its_place(now);
  });
  std::vector<std::tuple<const WorkerKind*, uint32_t, bool>> stuck;
  queue_.remove_if([&](const Ticket& ticket) {
    const bool is_shared = ticket.kind->is_shared;
    const std::tuple likeness(ticket.kind, is_shared ? 0 : ticket.role, ticket.wants_new_worker);
    if (std::find(stuck.begin(), stuck.end(), likeness) != stuck.end()) {
      return false;
    }
    try {
      bool is_stuck = false;
      Seat* const seat = is_shared ? find_shared_seat(ticket, now, is_stuck)
                                   : find_private_seat(ticket, now, is_stuck);
      if (seat != nullptr) {
        seat->lend(ticket, now);
      } else if (is_stuck) {
        stuck.push_back(likeness);
      }
      return seat != nullptr;
    } catch (const Error& error) {
      ticket.client->send(error);
      return true;
    }
  });
}

// Those whose connection has ended with nobody to take them over, and those past a lowered limit.
void Pool::retire_unwanted(Clock::time_point now) {
  size_t kept = 0;
  for (Worker& worker : workers_) {
    if (is_serving_privately(worker) &&
        (worker.seats().front().tenant() == 0 || ++kept > policy_.max_workers)) {
      worker.retire(now);
      worker.tend(now);
    }
  }
}

// DROP DATABASE runs in another database, which need not have loaded plcuda to tell us.
void Pool::end_workers_of_dropped_databases(Clock::time_point now) {
  if (now - databases_checked_at_ < 1s) {
    return;
  }
  databases_checked_at_ = now;
  for (Worker& worker : workers_) {
    if (worker.kind().is_shared && is_removed(worker.kind().database_directory.data())) {
      worker.kill(now);
    }
  }
}

Worker& Pool::start(const Ticket& ticket, Clock::time_point now) {
  return workers_.emplace_back(*ticket.kind, paths_, leases_, now);
}

Seat* Pool::find_shared_seat(const Ticket& ticket, Clock::time_point now, bool& is_stuck) {
  is_stuck = true;
  const auto worker = std::find_if(workers_.rbegin(), workers_.rend(), [&](const Worker& each) {
    return &each.kind() == ticket.kind && each.holds_its_place(now);
  });
  if (worker == workers_.rend()) {
    return start(ticket, now).add_seat();
  }
  if (!worker->is_serving()) {
    return nullptr;
  }
  std::vector<Seat*> seats;
  for (Seat& seat : worker->seats()) {
    if (seat.abandoned_at()) {
      continue;
    }
    if ((!seat.is_lent() || turns::is_deserted(seat, now)) && seat.take_back()) {
      return &seat;
    }
    seats.push_back(&seat);
  }
  Seat* const added = worker->add_seat();
  return added != nullptr ? added : turns::take_next(std::move(seats), now);
}

Seat* Pool::find_private_seat(const Ticket& ticket, Clock::time_point now, bool& is_stuck) {
  std::vector<Seat*> fitting;
  size_t places_taken = 0;
  for (Worker& worker : workers_) {
    places_taken += !worker.kind().is_shared && worker.holds_its_place(now) ? 1 : 0;
    if (!is_serving_privately(worker)) {
      continue;
    }
    Seat& seat = worker.seats().front();
    // A connection never gets a second one, so its agent and its backend see the same state.
    if (seat.tenant() == ticket.client->backend && &worker.kind() == ticket.kind) {
      seat.recall();
      return seat.take_back() ? &seat : nullptr;
    }
    if (turns::can_hand_on(worker, ticket)) {
      fitting.push_back(&seat);
    }
  }
  const bool any_is_vacant = std::any_of(fitting.begin(), fitting.end(),
                                         [](const Seat* seat) { return seat->tenant() == 0; });
  if (!any_is_vacant && places_taken < policy_.max_workers) {
    return &start(ticket, now).seats().front();
  }
  Seat* const seat = turns::take_next(std::move(fitting), now);
  is_stuck = seat == nullptr && !make_room(ticket, now);
  return seat;
}

// True if a place is about to come free for the ticket.
bool Pool::make_room(const Ticket& ticket, Clock::time_point now) {
  if (places_coming_free_ > 0) {
    --places_coming_free_;
    return true;
  }
  Worker* chosen = nullptr;
  for (Worker& worker : workers_) {
    if (is_serving_privately(worker) && !turns::can_hand_on(worker, ticket) &&
        turns::must_make_room(worker, ticket, now)) {
      worker.seats().front().recall();
      if (chosen == nullptr ||
          turns::is_missed_less(worker.seats().front(), chosen->seats().front())) {
        chosen = &worker;
      }
    }
  }
  if (chosen == nullptr || !turns::take_back(chosen->seats().front(), now)) {
    return false;
  }
  chosen->kill(now);
  return true;
}

}  // namespace plcuda::dispatcher
