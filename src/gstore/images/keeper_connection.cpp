#include "gstore/images/keeper_connection.hpp"

#include "pg/latch_waiter.hpp"
#include "settings/settings.hpp"
#include "supervisor/services.hpp"

namespace plcuda::gstore {

using supervisor::Service;

KeeperConnection::KeeperConnection(UniqueFd socket) : link(std::move(socket), pg::latch_waiter()) {}

std::unique_ptr<KeeperConnection> connect_to_keeper() {
  UniqueFd socket = supervisor::connect_if_running(Service::keeper);
  return socket ? std::make_unique<KeeperConnection>(std::move(socket)) : nullptr;
}

std::unique_ptr<KeeperConnection> with_keeper(const std::function<void(KeeperConnection&)>& work) {
  constexpr int most_attempts = 3;
  settings::require_enabled();
  for (int attempts = 0; attempts < most_attempts; ++attempts) {
    auto connection =
        std::make_unique<KeeperConnection>(supervisor::connect_or_start(Service::keeper));
    try {
      work(*connection);
      return connection;
    } catch (const channel::keeper::Gone&) {
      continue;
    }
  }
  throw supervisor::keeps_ending(Service::keeper);
}

}  // namespace plcuda::gstore
