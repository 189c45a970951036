#pragma once

#include <libpq-fe.h>

#include <memory>

#include "agent/cancellable_waiter.hpp"
#include "channel/output_lines.hpp"
#include "channel/remote_call.hpp"

namespace plcuda::agent {

// A connection to another server, whose waits can be cancelled.
class RemoteConnection {
 public:
  using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

  RemoteConnection(channel::RemoteCall::Login login, CancellableWaiter& waiter);

  void wait_with(CancellableWaiter& waiter) { waiter_ = &waiter; }

  // Before each call, since the last may have changed them.
  void fix_settings();

  // Throws the server's error, or one for a lost connection.
  Result execute(const std::string& query,
                 const std::vector<channel::RemoteCall::Argument>& parameters = {},
                 channel::OutputLines* notices = nullptr);

  // False once it has been lost, or left in the middle of a query.
  bool is_ready() const;

  const channel::RemoteCall::Login& login() const { return login_; }

 private:
  void finish_connecting();
  Error connection_error() const;
  Error lost() const;
  Result await_result();
  void cancel_query() const;

  channel::RemoteCall::Login login_;
  CancellableWaiter* waiter_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, PQfinish};
  channel::OutputLines* notices_ = nullptr;
};

}  // namespace plcuda::agent
