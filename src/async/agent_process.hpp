#pragma once

#include <map>

#include "channel/agent_protocol.hpp"
#include "pg/descriptor_quota.hpp"

namespace plcuda::async {

// The backend's end of the connection to its agent.
class AgentProcess {
 public:
  explicit AgentProcess(int file);

  bool holds_module(channel::Invocation& invocation) const;

  // What is sent to an agent that has died is lost, which exit_status() then shows.
  void start(uint32_t slot, channel::Invocation& invocation, const channel::ModuleImage* image,
             int pins);
  void send(const channel::agent::Message& message, std::initializer_list<int> attachments = {});

  // For some call to finish, or less long.
  void wait();

  std::optional<ExitStatus> exit_status() const { return process_->exit_status(); }

 private:
  pg::DescriptorQuota descriptors_{pg::descriptors_for_a_child};
  UniqueFd socket_;
  std::optional<ChildProcess> process_;

  // The modules that it holds, with the files that each was built from.
  std::map<std::pair<std::string, channel::DeviceId>, std::vector<channel::OwnFile>> modules_;
};

// Those of all its connections, whose unfinished calls then fail.
void end_agents_of_database();

}  // namespace plcuda::async
