#include "channel/dispatcher_link.hpp"

#include <poll.h>

#include <csignal>

#include "channel/spin.hpp"

namespace plcuda::channel::dispatcher {

Link::Link(UniqueFd socket, int32_t backend, Waiter& waiter, std::shared_ptr<Board> board)
    : socket_(std::move(socket)), backend_(backend), waiter_(waiter), board_(std::move(board)) {
  if (board_) {
    return;
  }
  const auto mapping = std::make_shared<FileMapping>(
      exchange({.kind = Request::Kind::hello}).packet.attachments[0], FileMapping::Access::write);
  board_ = {mapping, reinterpret_cast<Board*>(mapping->data())};
}

Answer Link::exchange(Request request) {
  using namespace std::chrono_literals;
  request.backend = backend_;
  if (!send_packet(socket_, bytes_of(request))) {
    throw Gone{};
  }
  ending_.reset();
  for (Answer answer;;) {
    const auto has_come = [&] {
      answer.packet = receive_into<Response>(socket_, answer);
      return answer.packet.status != Received::Status::nothing_yet;
    };
    // Long enough for the dispatcher to wake. Once it has kept us waiting, it may well again.
    if (!has_come() && expects_quick_answer_) {
      expects_quick_answer_ = spin_until(has_come, 3 * spin_time);
    }
    if (answer.packet.status == Received::Status::closed) {
      throw Gone{};
    }
    if (answer.packet.status == Received::Status::nothing_yet) {
      waiter_.wait(socket_.get(), 10s);
    } else if (answer.kind == Response::Kind::failure) {
      throw answer.failure.load();
    } else if (answer.kind == Response::Kind::done) {
      return answer;
    }
  }
}

void Link::tell(Request::Kind kind) const {
  send_packet(socket_, bytes_of(Request{.kind = kind, .backend = backend_}));
}

std::optional<Ending> Link::ending() {
  if (!ending_) {
    Response response;
    const Received::Status status = receive_into(socket_, response).status;
    if (status == Received::Status::packet) {
      ending_ = response.ending;
    } else if (status == Received::Status::closed) {
      ending_ = {.status = {.signaled = true, .code = SIGKILL}};
    }
  }
  return ending_;
}

bool Link::has_closed() const {
  pollfd state{.fd = socket_.get(), .events = POLLRDHUP, .revents = 0};
  return poll(&state, 1, 0) > 0;
}

}  // namespace plcuda::channel::dispatcher
