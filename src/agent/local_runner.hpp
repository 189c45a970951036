#pragma once

#include "agent/team.hpp"
#include "channel/caller.hpp"

namespace plcuda::agent {

// Calls PL/CUDA functions as the backend itself would.
class LocalRunner final : public Runner {
 public:
  LocalRunner(Path dispatcher_directory, int32_t backend, Waiter& waiter);

  void run(Job& job) override;

 private:
  std::unique_ptr<channel::dispatcher::Link> connect();

  Path dispatcher_directory_;
  int32_t backend_;
  Waiter& waiter_;
  std::shared_ptr<channel::Board> board_;
  channel::Caller caller_;
};

}  // namespace plcuda::agent
