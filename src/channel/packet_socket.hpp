// Local sockets that carry whole packets, each with at most one descriptor. None of them blocks.
#pragma once

#include "base/bytes.hpp"
#include "base/files.hpp"
#include "base/unique_fd.hpp"

namespace plcuda::channel {

// The socket is the file "socket" in the directory, whose path may be of any length.
UniqueFd listen_in(const Path& directory);

// Empty if nothing listens there, or it has too long a queue.
UniqueFd connect_in(const Path& directory);

// False if the other end has gone, or is not reading.
bool send_packet(const UniqueFd& socket, Bytes packet, int attachment = -1);

struct Received {
  enum class Status { packet, nothing_yet, closed };

  Status status;
  size_t size = 0;
  UniqueFd attachment{-1};
};

Received receive_packet(const UniqueFd& socket, std::span<std::byte> room);

}  // namespace plcuda::channel
