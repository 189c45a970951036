#include "channel/keeper_link.hpp"

namespace plcuda::channel::keeper {

void Link::send(const Request& request, int attachment) {
  if (!send_packet(socket_, bytes_of(request), {attachment})) {
    throw Gone{};
  }
}

Answer Link::receive() {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  Answer answer;
  for (;;) {
    Received received = receive_into<Response>(socket_, answer);
    if (received.status == Received::Status::packet) {
      answer.attachment = std::move(received.attachments[0]);
      break;
    }
    if (received.status == Received::Status::closed ||
        (patience_ && std::chrono::steady_clock::now() - start > *patience_)) {
      throw Gone{};
    }
    waiter_->wait(socket_.get(), 1s);
  }
  if (answer.kind == Response::Kind::failure) {
    throw answer.failure.load();
  }
  return answer;
}

}  // namespace plcuda::channel::keeper
