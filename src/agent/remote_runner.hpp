#pragma once

#include "agent/remote_connection.hpp"
#include "agent/team.hpp"

namespace plcuda::agent {

// Calls functions on other servers. It keeps its connections, since a new one gets a cold worker.
class RemoteRunner final : public Runner {
 public:
  explicit RemoteRunner(CancellableWaiter& waiter) : waiter_(waiter) {}

  void run(Job& job) override;
  void rest() override { connections_.clear(); }

 private:
  RemoteConnection& connect(const channel::RemoteCall::Login& login);

  CancellableWaiter& waiter_;
  std::list<RemoteConnection> connections_;  // The last used first.
};

}  // namespace plcuda::agent
