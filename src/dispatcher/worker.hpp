#pragma once

#include <list>

#include "dispatcher/seat.hpp"

namespace plcuda::dispatcher {

struct WorkerPaths {
  Path program;
  Path keeper_directory;
};

// A worker process and its seats. A private one has a single seat.
class Worker {
 public:
  Worker(const WorkerKind& kind, const WorkerPaths& paths, LeaseBook& leases,
         Clock::time_point now);

  // Null unless it can have another.
  Seat* add_seat();

  // It gets no new calls, and ends when the present ones have.
  void retire(Clock::time_point now);
  void kill(Clock::time_point now);

  // Its holder has given up the seat in a state that nobody else could use.
  void abandon(Seat& seat, Clock::time_point now);

  // Ends it if it is due to end.
  void tend(Clock::time_point now);

  // True once it has died, and its holders have been told.
  bool announce_if_dead(bool is_disabled);

  bool is_serving() const { return state_ == State::serving; }
  bool is_dying() const { return state_ == State::dying; }

  // Whether it is about to change, and so needs looking at soon.
  bool is_unsettled() const;

  // Whether a successor has to wait for it, so that the two never hold a context each.
  bool holds_its_place(Clock::time_point now) const;

  const WorkerKind& kind() const { return kind_; }
  pid_t pid() const { return process_->pid(); }
  Clock::time_point started_at() const { return started_at_; }
  std::list<Seat>& seats() { return seats_; }
  const std::list<Seat>& seats() const { return seats_; }

 private:
  enum class State { serving, retired, dying };

  bool has_idled_too_long(Clock::time_point now) const;

  const WorkerKind& kind_;
  LeaseBook& leases_;
  std::list<Seat> seats_;
  UniqueFd new_lanes_;
  std::optional<ChildProcess> process_;
  State state_ = State::serving;
  Clock::time_point started_at_;
  Clock::time_point changed_at_;
};

}  // namespace plcuda::dispatcher
