#pragma once

#include <list>
#include <set>

#include "channel/worker_client.hpp"

namespace plcuda::channel {

// Makes one call at a time: it chooses the worker, and tries again where that is safe.
class Caller {
 public:
  Caller(Connector connect, Waiter& waiter) : connect_(std::move(connect)), waiter_(waiter) {}

  // False if the function has not run, because the keeper lacks the image of a store that it takes.
  bool call(Invocation& invocation);

  // The most descriptors that it holds for each kind of worker.
  static constexpr int descriptors_for_a_worker = 4;
  size_t kinds_in_use() const { return clients_.size(); }

 private:
  WorkerClient::Outcome call_shared(Invocation& invocation);
  WorkerClient::Outcome call_alone(Invocation& invocation);
  WorkerClient& client_for(const dispatcher::WorkerKind& kind, bool is_shared);

  Connector connect_;
  Waiter& waiter_;
  std::list<WorkerClient> clients_;
  std::set<std::string> unshareable_modules_;
};

}  // namespace plcuda::channel
