#include "async/agent_process.hpp"

#include <csignal>

#include "base/build_id.hpp"
#include "base/machine.hpp"
#include "base/memory_file.hpp"
#include "base/process_locks.hpp"
#include "channel/packet_socket.hpp"
#include "pg/init_process.hpp"
#include "pg/latch_waiter.hpp"
#include "settings/installation.hpp"

namespace plcuda::async {
namespace {

using namespace std::chrono_literals;
using channel::agent::Message;

constexpr size_t most_modules = 64;

std::pair<std::string, channel::DeviceId> key_of(channel::Invocation& invocation) {
  return {invocation.module_id(), invocation.options().worker.device};
}

}  // namespace

AgentProcess::AgentProcess(int file) {
  pg::require_init_process();
  UniqueFd for_agent;
  std::tie(socket_, for_agent) = channel::connected_pair();
  // It prints only why it ends, which belongs in the server's log.
  process_.emplace(
      Command{.arguments = {settings::support_files().agent(), build_id,
                            settings::dispatcher_directory(), std::to_string(MyDatabaseId)},
              .environment = inherited_environment(),
              .directory = DataDir},
      STDERR_FILENO, std::vector{for_agent.get(), file});
}

bool AgentProcess::holds_module(channel::Invocation& invocation) const {
  const auto sent = modules_.find(key_of(invocation));
  return sent != modules_.end() && !channel::any_has_changed(sent->second);
}

void AgentProcess::start(uint32_t slot, channel::Invocation& invocation,
                         const channel::ModuleImage* image, int pins) {
  if (image == nullptr) {
    send({.kind = Message::Kind::start, .slot = slot}, {pins});
    return;
  }
  const bool is_full = modules_.size() == most_modules;
  send({.kind = Message::Kind::start,
        .slot = slot,
        .brings_module = true,
        .forgets_modules = is_full},
       {memory_file_with("plcuda-module", image->encode().bytes()).get(), pins});
  if (is_full) {
    modules_.clear();
  }
  modules_[key_of(invocation)] = image->own_files;
}

void AgentProcess::send(const Message& message, std::initializer_list<int> attachments) {
  while (!channel::send_packet(socket_, bytes_of(message), attachments) && !exit_status()) {
    pg::latch_waiter().wait(Waiter::no_descriptor, 1ms);
  }
}

void AgentProcess::wait() {
  using Status = channel::Received::Status;
  char unwanted = 0;
  Status status = channel::receive_into(socket_, unwanted).status;
  if (status == Status::nothing_yet) {
    pg::latch_waiter().wait(socket_.get(), 10s);
  } else if (status == Status::closed) {
    pg::latch_waiter().wait(Waiter::no_descriptor, 1ms);
  }
  while (status == Status::packet) {
    status = channel::receive_into(socket_, unwanted).status;
  }
}

void end_agents_of_database() {
  constexpr int most_turns = 10'000;  // One may be stuck in the kernel.
  const pg::DescriptorQuota descriptor(1);
  const ProcessLocks agents(settings::dispatcher_directory() / channel::agent::register_file);
  std::optional<pid_t> agent;
  for (int turn = 0; turn < most_turns && (agent = agents.holder(MyDatabaseId)); ++turn) {
    kill(*agent, SIGKILL);
    pg::latch_waiter().wait(Waiter::no_descriptor, 1ms);
  }
}

}  // namespace plcuda::async
