#pragma once

#include "channel/dispatcher_protocol.hpp"
#include "channel/packet_socket.hpp"

namespace plcuda::dispatcher {

using namespace channel::dispatcher;
using channel::Clock;

// One connection to the dispatcher. A backend and its agent have several.
struct Client {
  // If it has gone, its socket will say so.
  void send(const Response& response, int attachment = -1) const {
    channel::send_packet(socket, bytes_of(response), {attachment});
  }

  void send(const Error& error) const {
    Response response{.kind = Response::Kind::failure};
    response.failure.store(error);
    send(response);
  }

  UniqueFd socket;
  int32_t backend = 0;
};

// A place in the queue.
struct Ticket {
  Client* client;
  const WorkerKind* kind;  // Equal kinds have one address.
  uint32_t role;
  uint32_t function;
  bool wants_new_worker;
  Clock::time_point since;
};

}  // namespace plcuda::dispatcher
