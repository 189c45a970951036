#pragma once

#include "agent/remote_pool.hpp"
#include "agent/team.hpp"

namespace plcuda::agent {

// Calls functions on other servers.
class RemoteRunner final : public Runner {
 public:
  RemoteRunner(RemotePool& pool, CancellableWaiter& waiter) : pool_(pool), waiter_(waiter) {}

  void run(Job& job) override;
  void rest() override { pool_.close_old(); }

 private:
  RemotePool& pool_;
  CancellableWaiter& waiter_;
};

}  // namespace plcuda::agent
