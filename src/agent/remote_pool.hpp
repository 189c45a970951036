#pragma once

#include <list>
#include <mutex>

#include "agent/remote_connection.hpp"

namespace plcuda::agent {

// Idle connections to other servers. A new one costs a login, and may get a cold worker there.
class RemotePool {
 public:
  std::unique_ptr<RemoteConnection> take(const channel::RemoteCall::Login& login,
                                         CancellableWaiter& waiter);

  // Closes it unless it is ready and wanted.
  void give_back(std::unique_ptr<RemoteConnection> connection);

  void close_old();

 private:
  struct Idle {
    std::unique_ptr<RemoteConnection> connection;
    std::chrono::steady_clock::time_point since;
  };

  std::mutex mutex_;
  std::list<Idle> idle_;  // The last used first.
};

}  // namespace plcuda::agent
