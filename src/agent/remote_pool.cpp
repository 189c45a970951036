#include "agent/remote_pool.hpp"

namespace plcuda::agent {
namespace {

// They take up the other server's max_connections.
constexpr size_t most_for_a_login = 4;
constexpr std::chrono::seconds longest_idle{30};

}  // namespace

std::unique_ptr<RemoteConnection> RemotePool::take(const channel::RemoteCall::Login& login,
                                                   CancellableWaiter& waiter) {
  close_old();
  {
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(idle_.begin(), idle_.end(), [&](const Idle& each) {
      return each.connection->login() == login;
    });
    if (found != idle_.end()) {
      std::unique_ptr<RemoteConnection> connection = std::move(found->connection);
      idle_.erase(found);
      connection->wait_with(waiter);
      return connection;
    }
  }
  return std::make_unique<RemoteConnection>(login, waiter);
}

void RemotePool::give_back(std::unique_ptr<RemoteConnection> connection) {
  const std::lock_guard lock(mutex_);
  const size_t alike = std::count_if(idle_.begin(), idle_.end(), [&](const Idle& each) {
    return each.connection->login() == connection->login();
  });
  if (alike < most_for_a_login && connection->is_ready()) {
    idle_.push_front({std::move(connection), std::chrono::steady_clock::now()});
  }
}

void RemotePool::close_old() {
  const std::lock_guard lock(mutex_);
  idle_.remove_if([now = std::chrono::steady_clock::now()](const Idle& each) {
    return now - each.since > longest_idle || !each.connection->is_ready();
  });
}

}  // namespace plcuda::agent
