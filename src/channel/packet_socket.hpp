// Local sockets that carry whole packets, each with a few descriptors. None of them blocks.
#pragma once

#include <array>

#include "base/bytes.hpp"
#include "base/files.hpp"
#include "base/unique_fd.hpp"

namespace plcuda::channel {

// The socket is a file in the directory, whose path may be of any length.
UniqueFd listen_in(const Path& directory);

// Empty if nothing listens there, or it has too long a queue.
UniqueFd connect_in(const Path& directory);

std::pair<UniqueFd, UniqueFd> connected_pair();

// Empty if nobody is waiting.
UniqueFd accept_from(int listener);

inline constexpr size_t most_attachments = 3;

// False if the other end has gone, or is not reading. Negative attachments are left out.
bool send_packet(const UniqueFd& socket, Bytes packet, std::initializer_list<int> attachments = {});

struct Received {
  enum class Status { packet, nothing_yet, closed };

  Status status;
  size_t size = 0;
  std::array<UniqueFd, most_attachments> attachments{};
};

Received receive_packet(const UniqueFd& socket, std::span<std::byte> room);

template <class Packet>
Received receive_into(const UniqueFd& socket, Packet& packet) {
  return receive_packet(socket, std::as_writable_bytes(std::span(&packet, 1)));
}

}  // namespace plcuda::channel
