// The agent: a backend's child, which makes its asynchronous calls. So they go on while the backend
// is idle, the backend needs no threads, and they end with it.
//
//   plcuda-agent BUILD_ID DISPATCHER_DIRECTORY DATABASE
#include <cstdio>
#include <map>

#include "agent/local_runner.hpp"
#include "agent/remote_runner.hpp"
#include "base/build_id.hpp"
#include "base/machine.hpp"
#include "base/plain_waiter.hpp"
#include "base/process_locks.hpp"

namespace plcuda::agent {
namespace {

using channel::Received;

constexpr size_t most_remote_calls_at_once = 32;

class Agent {
 public:
  explicit Agent(const Path& dispatcher_directory)
      : ordered_(1, local_runners(dispatcher_directory)),
        concurrent_(channel::most_lanes, local_runners(dispatcher_directory)),
        remote_(most_remote_calls_at_once,
                [this](CancellableWaiter& waiter) {
                  return std::make_unique<RemoteRunner>(connections_, waiter);
                }),
        slots_(reinterpret_cast<Slot*>(table_.map(most_calls * sizeof(Slot))), most_calls) {}

  void serve() {
    for (;;) {
      Message message{};
      Received packet = channel::receive_into(socket_, message);
      if (packet.status == Received::Status::closed) {
        return;
      }
      if (packet.status == Received::Status::nothing_yet) {
        PlainWaiter().wait(socket_.get(), std::chrono::hours(1));
      } else if (message.kind == Message::Kind::start) {
        start(message, packet);
      } else {
        for (Team* const team : {&ordered_, &concurrent_, &remote_}) {
          team->cancel(message.slot);
        }
      }
    }
  }

 private:
  static Team::RunnerMaker local_runners(const Path& dispatcher_directory) {
    return [dispatcher_directory, backend = getppid()](CancellableWaiter& waiter) {
      return std::make_unique<LocalRunner>(dispatcher_directory, backend, waiter);
    };
  }

  void start(const Message& message, Received& packet) {
    Slot& slot = slots_[message.slot];
    auto job = std::make_unique<Job>(slot, message.slot);
    if (slot.is_remote) {
      remote_.add(std::move(job));
      return;
    }
    if (message.forgets_modules) {
      modules_.clear();
    }
    const std::pair key(std::string(slot.module_id.data()), slot.options.worker.device);
    if (message.brings_module) {
      const FileMapping file(packet.attachments[0], FileMapping::Access::read);
      modules_[key] =
          std::make_shared<channel::ModuleImage>(channel::ModuleImage::decode(file.bytes()));
    }
    job->module = modules_.at(key);
    job->pins = std::move(packet.attachments[message.brings_module ? 1 : 0]);
    (slot.is_ordered ? ordered_ : concurrent_).add(std::move(job));
  }

  RemotePool connections_;
  Team ordered_;
  Team concurrent_;
  Team remote_;
  UniqueFd socket_{socket_fd};
  channel::SharedBuffer table_{file_fd, 0};
  std::span<Slot> slots_;
  std::map<std::pair<std::string, channel::DeviceId>, std::shared_ptr<const channel::ModuleImage>>
      modules_;
};

}  // namespace
}  // namespace plcuda::agent

// No destructors, since its threads never end.
int main(int argc, char** argv) {
  using namespace plcuda;
  try {
    if (argc != 4 || std::string_view(argv[1]) != build_id) {
      throw std::invalid_argument(
          "this program is started by the plcuda library of its own version; after an upgrade, "
          "reconnect");
    }
    prepare_service_process();
    const ProcessLocks register_of_agents(Path(argv[2]) / plcuda::channel::agent::register_file);
    register_of_agents.try_share(std::stoul(argv[3]));
    static auto* const self = new agent::Agent(argv[2]);
    self->serve();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plcuda-agent: %s\n", error.what());
    _exit(EXIT_FAILURE);
  }
  _exit(EXIT_SUCCESS);
}
