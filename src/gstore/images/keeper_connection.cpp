#include "gstore/images/keeper_connection.hpp"

#include "pg/background_worker.hpp"
#include "pg/latch_waiter.hpp"
#include "settings/installation.hpp"

namespace plcuda::gstore {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view see_the_log = "The server's log may say why.";

// Several backends may start a supervisor at once, or one while the last is still ending. Those
// that find the place taken exit, so a start that leads nowhere is tried again.
std::unique_ptr<KeeperConnection> start_keeper() {
  constexpr auto longest_pause = 2048ms;
  BackgroundWorker supervisor = pg::describe_worker("plcuda supervisor", "plcuda_supervisor_main");
  BackgroundWorkerHandle* handle = nullptr;
  bool had_slot = false;
  for (auto pause = 2ms; pause <= longest_pause; pause *= 2) {
    had_slot = pg::call([&] { return RegisterDynamicBackgroundWorker(&supervisor, &handle); });
    const auto give_up = std::chrono::steady_clock::now() + pause;
    pid_t pid = 0;
    while (std::chrono::steady_clock::now() < give_up ||
           (had_slot && GetBackgroundWorkerPid(handle, &pid) != BGWH_STOPPED)) {
      pg::latch_waiter().wait(Waiter::no_descriptor, 2ms);
      if (std::unique_ptr<KeeperConnection> connection = connect_to_keeper()) {
        return connection;
      }
    }
  }
  if (!had_slot) {
    throw Error(sqlstate::insufficient_resources, "could not start the PL/CUDA supervisor")
        .detail("Every slot for a background worker is taken.")
        .hint("Raise max_worker_processes.");
  }
  throw Error(sqlstate::system_error, "could not start the PL/CUDA keeper").hint("{}", see_the_log);
}

}  // namespace

KeeperConnection::KeeperConnection(UniqueFd socket) : link(std::move(socket), pg::latch_waiter()) {}

std::unique_ptr<KeeperConnection> connect_to_keeper() {
  const pg::DescriptorQuota while_connecting(2);
  UniqueFd socket = channel::connect_in(settings::keeper_directory());
  return socket ? std::make_unique<KeeperConnection>(std::move(socket)) : nullptr;
}

std::unique_ptr<KeeperConnection> with_keeper(const std::function<void(KeeperConnection&)>& work) {
  constexpr int most_attempts = 3;
  for (int attempts = 0; attempts < most_attempts; ++attempts) {
    std::unique_ptr<KeeperConnection> connection = connect_to_keeper();
    if (!connection) {
      connection = start_keeper();
    }
    try {
      work(*connection);
      return connection;
    } catch (const channel::keeper::Gone&) {
      continue;
    }
  }
  throw keeper_keeps_ending();
}

Error keeper_keeps_ending() {
  return Error(sqlstate::system_error, "the PL/CUDA keeper ended each time that it was needed")
      .hint("{}", see_the_log);
}

}  // namespace plcuda::gstore
