#pragma once

#include <memory>

#include "base/memory_file.hpp"
#include "base/waiter.hpp"
#include "channel/channel_files.hpp"
#include "channel/dispatcher_protocol.hpp"

namespace plcuda::channel::dispatcher {

// The dispatcher has died or exited. Its workers went with it, and a new one can be started.
struct Gone {};

struct Answer : Response {
  Received packet{};
};

// A connection to the dispatcher. After an interrupted exchange it can only be closed.
class Link {
 public:
  // These throw Gone, or the dispatcher's own error. Without a board, it asks for that.
  Link(UniqueFd socket, int32_t backend, Waiter& waiter, std::shared_ptr<Board> board = nullptr);
  Answer exchange(Request request);

  void tell(Request::Kind kind) const;

  // Empty while the worker of the last lease lives. It does not wait.
  std::optional<Ending> ending();

  bool has_closed() const;

  Board& board() const { return *board_; }
  const std::shared_ptr<Board>& share_board() const { return board_; }
  const UniqueFd& socket() const { return socket_; }

 private:
  UniqueFd socket_;
  int32_t backend_;
  Waiter& waiter_;
  std::shared_ptr<Board> board_;
  std::optional<Ending> ending_;
  bool expects_quick_answer_ = true;
};

}  // namespace plcuda::channel::dispatcher
