// The keeper: one process that owns the images of all stores, and runs no user's code.
#include <poll.h>

#include <cstdio>

#include "base/machine.hpp"
#include "channel/packet_socket.hpp"
#include "keeper/client.hpp"

namespace plcuda::keeper {
namespace {

using namespace std::chrono_literals;

// With no store to look after, it exits after this long without a request.
constexpr auto idle_life = 3s;

// A request is never left waiting: one that cannot be met yet is told to ask again. So one thread
// serves all, with no locks.
void serve(Shelf& shelf, std::list<Client>& clients) {
  std::vector<pollfd> sockets;
  for (Clock::time_point last_request = Clock::now();
       !shelf.empty() || Clock::now() - last_request < idle_life;) {
    const auto pause = std::chrono::ceil<std::chrono::milliseconds>(shelf.tidy());
    sockets.assign({{.fd = listener_fd, .events = POLLIN, .revents = 0}});
    for (const Client& client : clients) {
      sockets.push_back({.fd = client.socket(), .events = POLLIN, .revents = 0});
    }
    if (poll(sockets.data(), sockets.size(), static_cast<int>(pause.count())) <= 0) {
      continue;
    }
    last_request = Clock::now();
    const pollfd* polled = sockets.data();
    clients.remove_if([&](Client& client) { return (++polled)->revents != 0 && !client.serve(); });
    if (sockets.front().revents != 0) {
      if (UniqueFd socket = channel::accept_from(listener_fd)) {
        clients.emplace_back(std::move(socket), shelf);
      }
    }
  }
}

}  // namespace
}  // namespace plcuda::keeper

// No destructors: the kernel frees everything, and faster.
int main() {
  using namespace plcuda::keeper;
  plcuda::prepare_service_process();
  Shelf shelf;
  std::list<Client> clients;
  try {
    serve(shelf, clients);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plcuda-keeper: %s\n", error.what());
    _exit(EXIT_FAILURE);
  }
  _exit(EXIT_SUCCESS);
}
