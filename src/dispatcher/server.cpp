#include "dispatcher/server.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

#include <csignal>

#include "dispatcher/survey.hpp"

namespace plcuda::dispatcher {
namespace {

using namespace std::chrono_literals;
using channel::Received;

// With no worker and no client, it exits after this long.
constexpr auto idle_life = 3s;

UniqueFd announcer_of_deaths() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return UniqueFd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

}  // namespace

// Like PostgreSQL's own, the statistics outlive a clean stop and no other.
Server::Server(WorkerPaths paths, Path saved_statistics)
    : saved_statistics_(std::move(saved_statistics)),
      board_file_(create_memory_file("plcuda-board", sizeof(channel::Board))),
      board_(board_file_, FileMapping::Access::write),
      events_(epoll_create1(EPOLL_CLOEXEC)),
      deaths_(announcer_of_deaths()),
      pool_(std::move(paths), board()) {
  if (const std::optional<std::string> saved = try_read_file(saved_statistics_);
      saved && saved->size() == sizeof board().statistics) {
    saved->copy(reinterpret_cast<char*>(&board().statistics), saved->size());
  }
  unlink(saved_statistics_.c_str());
  watch(listener_fd);
  watch(deaths_.get());
  admit(UniqueFd(supervisor_fd));
  handle_event(supervisor_fd);  // The policy, before any caller.
}

void Server::watch(int fd) const {
  epoll_event event{.events = EPOLLIN, .data = {.fd = fd}};
  if (epoll_ctl(events_.get(), EPOLL_CTL_ADD, fd, &event) != 0) {
    throw os_error("watch a descriptor");
  }
}

void Server::admit(UniqueFd socket) {
  const int fd = socket.get();
  watch(fd);
  clients_[fd].socket = std::move(socket);
}

void Server::run() {
  for (Clock::time_point last_needed = Clock::now();
       clients_.contains(supervisor_fd) && Clock::now() - last_needed < idle_life;) {
    const auto pause = std::chrono::nanoseconds(pool_.schedule());
    // epoll's own timeout counts in milliseconds.
    const timespec timeout{.tv_sec = 0, .tv_nsec = pause.count()};
    pollfd any_event{.fd = events_.get(), .events = POLLIN, .revents = 0};
    if (ppoll(&any_event, 1, &timeout, nullptr) > 0) {
      std::array<epoll_event, 64> events{};
      const int count = epoll_wait(events_.get(), events.data(), events.size(), 0);
      for (int i = 0; i < count && clients_.contains(supervisor_fd); ++i) {
        handle_event(events[i].data.fd);
      }
    }
    if ((!board().is_winding_down && clients_.size() > 1) || !pool_.workers().empty()) {
      last_needed = Clock::now();
    }
  }
  write_file(saved_statistics_,
             {reinterpret_cast<const char*>(&board().statistics), sizeof board().statistics});
}

void Server::handle_event(int fd) {
  if (fd == listener_fd) {
    if (UniqueFd socket = channel::accept_from(listener_fd)) {
      admit(std::move(socket));
    }
    return;
  }
  if (fd == deaths_.get()) {
    signalfd_siginfo signal{};
    [[maybe_unused]] const ssize_t size = read(fd, &signal, sizeof signal);
    pool_.bury_dead_workers();
    return;
  }
  Client& client = clients_.at(fd);
  Request request{.kind = {}};
  const Received received = channel::receive_into(client.socket, request);
  if (received.status == Received::Status::closed) {
    see_off(fd);
  } else if (received.status == Received::Status::packet) {
    try {
      if (received.size != sizeof request) {
        throw Error(sqlstate::internal_error, "the PL/CUDA dispatcher got an invalid request");
      }
      serve(client, request);
    } catch (const Error& error) {
      client.send(error);
    }
  }
}

void Server::serve(Client& client, const Request& request) {
  client.backend = request.backend;
  pool_.adopt(request.policy);
  switch (request.kind) {
    case Request::Kind::hello:
      board().is_winding_down = false;
      client.send({}, board_file_.get());
      break;
    case Request::Kind::acquire:
      board().is_winding_down = false;
      pool_.enqueue(client, request);
      break;
    case Request::Kind::dismiss:
      board().is_winding_down = true;
      pool_.retire_workers_of(request.worker.database);
      break;
    case Request::Kind::notify:
      break;
    case Request::Kind::leave:
      pool_.leave(client);
      break;
    case Request::Kind::place:
      client.send({.device = least_busy_device(pool_, request)});
      break;
    case Request::Kind::list: {
      const std::vector<ActivityRecord> records = list_activity(pool_);
      client.send({}, memory_file_with("plcuda-list", std::as_bytes(std::span(records))).get());
    }
  }
}

void Server::see_off(int fd) {
  const int32_t backend = clients_.at(fd).backend;
  pool_.forget(clients_.at(fd));
  epoll_ctl(events_.get(), EPOLL_CTL_DEL, fd, nullptr);
  clients_.erase(fd);
  if (std::none_of(clients_.begin(), clients_.end(),
                   [backend](const auto& entry) { return entry.second.backend == backend; })) {
    pool_.forget_backend(backend);
  }
}

}  // namespace plcuda::dispatcher
