// A holder keeps its seat through a pause that is about as long as passing it on would take, and
// while it is busy, for a turn that makes that cost small.
#include "dispatcher/turns.hpp"

namespace plcuda::dispatcher::turns {
namespace {

using namespace std::chrono_literals;

struct Terms {
  Clock::duration pause;
  Clock::duration turn;
};

constexpr Terms for_handing_on{500us, 5ms};
constexpr Terms for_losing_state{250ms, 1s};
constexpr Terms for_a_restart{20ms, 2s};

// A busy worker is ended only for a caller that has waited this long.
constexpr auto long_wait = 1s;

Clock::duration idle_time(const Seat& seat, Clock::time_point now) {
  return seat.is_in_use() ? 0s : now - seat.lease().last_use.load();
}

const Terms& terms_of(const Seat& seat) {
  return seat.control().holds_state ? for_losing_state : for_handing_on;
}

bool is_over(const Seat& seat, Clock::time_point now) {
  return seat.tenant() == 0 || idle_time(seat, now) >= terms_of(seat).pause ||
         now - seat.tenancy_began() >= terms_of(seat).turn;
}

}  // namespace

bool can_hand_on(const Worker& worker, const Ticket& ticket) {
  const Seat& seat = worker.seats().front();
  return &worker.kind() == ticket.kind && !ticket.wants_new_worker &&
         seat.lease().role == ticket.role && !seat.lease().has_served_several_roles &&
         !seat.control().is_personal;
}

bool is_missed_less(const Seat& a, const Seat& b) {
  const auto worth = [](const Seat& seat) {
    return std::tuple(seat.is_in_use(), seat.is_lent(), seat.tenant() != 0,
                      seat.control().holds_state.load(), seat.lease().last_use.load());
  };
  return worth(a) < worth(b);
}

bool take_back(Seat& seat, Clock::time_point now) {
  const bool is_missed = seat.control().holds_state && seat.is_lent() && seat.tenant() != 0 &&
                         idle_time(seat, now) < for_losing_state.pause;
  return !is_missed && seat.take_back();
}

// Seats change while we look, so they are picked one at a time and not sorted.
Seat* take_next(std::vector<Seat*> seats, Clock::time_point now) {
  std::erase_if(seats, [now](const Seat* seat) { return !is_over(*seat, now); });
  for (std::vector<Seat*> left = seats; !left.empty();) {
    const auto next = std::min_element(left.begin(), left.end(), [](const Seat* a, const Seat* b) {
      return is_missed_less(*a, *b);
    });
    if (take_back(**next, now)) {
      return *next;
    }
    left.erase(next);
  }
  for (Seat* const seat : seats) {
    seat->recall();
  }
  return nullptr;
}

bool is_deserted(const Seat& seat, Clock::time_point now) {
  return seat.tenant() == 0 || idle_time(seat, now) >= long_wait;
}

bool must_make_room(const Worker& worker, const Ticket& ticket, Clock::time_point now) {
  const Seat& seat = worker.seats().front();
  return seat.tenant() == 0 ||
         idle_time(seat, now) >= std::max(for_a_restart.pause, terms_of(seat).pause) ||
         (now - ticket.since >= long_wait && now - worker.started_at() >= for_a_restart.turn);
}

}  // namespace plcuda::dispatcher::turns
