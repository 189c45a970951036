#pragma once

#include <optional>

#include "base/waiter.hpp"
#include "channel/keeper_protocol.hpp"
#include "channel/packet_socket.hpp"

namespace plcuda::channel::keeper {

// The keeper has died or exited. Its images went with it, and a new one can be started.
struct Gone {};

struct Answer : Response {
  UniqueFd attachment;
};

// A connection to the keeper. After an interrupted exchange it can only be closed.
class Link {
 public:
  Link(UniqueFd socket, Waiter& waiter) : socket_(std::move(socket)), waiter_(&waiter) {}

  // These throw Gone, or the keeper's own error.
  void send(const Request& request, int attachment = -1);
  Answer receive();
  Answer exchange(const Request& request, int attachment = -1) {
    send(request, attachment);
    return receive();
  }

  // From now on, a keeper that takes longer over an answer counts as gone.
  void limit_patience(std::chrono::milliseconds patience) { patience_ = patience; }

  const UniqueFd& socket() const { return socket_; }

 private:
  UniqueFd socket_;
  Waiter* waiter_;
  std::optional<std::chrono::milliseconds> patience_;
};

}  // namespace plcuda::channel::keeper
