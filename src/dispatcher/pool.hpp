#pragma once

#include "dispatcher/worker.hpp"

namespace plcuda::dispatcher {

// All workers, and the callers that wait for one.
class Pool {
 public:
  Pool(WorkerPaths paths, channel::Board& board) : paths_(std::move(paths)), leases_(board) {}

  void adopt(const Policy& policy);
  void enqueue(Client& client, const Request& request);
  void leave(const Client& client);
  void forget(const Client& client);
  void forget_backend(int32_t backend);
  void retire_workers_of(uint32_t database);
  void bury_dead_workers();

  // Serves whom it can. Returns how long until it may have more to do.
  std::chrono::microseconds schedule();

  const std::list<Worker>& workers() const { return workers_; }
  const std::list<Ticket>& queue() const { return queue_; }

 private:
  void serve_queue(Clock::time_point now);
  void retire_unwanted(Clock::time_point now);
  void end_workers_of_dropped_databases(Clock::time_point now);

  // Null if the ticket has to wait. `is_stuck` is set if so must all later ones like it.
  Seat* find_shared_seat(const Ticket& ticket, Clock::time_point now, bool& is_stuck);
  Seat* find_private_seat(const Ticket& ticket, Clock::time_point now, bool& is_stuck);
  bool make_room(const Ticket& ticket, Clock::time_point now);

  Worker& start(const Ticket& ticket, Clock::time_point now);

  template <class Visit>
  void for_each_seat(Visit visit);

  WorkerPaths paths_;
  LeaseBook leases_;
  Policy policy_;
  std::list<WorkerKind> kinds_;
  std::list<Worker> workers_;
  std::list<Ticket> queue_;
  Clock::time_point databases_checked_at_;
  size_t places_coming_free_ = 0;  // Less those that earlier tickets count on.
};

}  // namespace plcuda::dispatcher
