#pragma once

#include "channel/packet_socket.hpp"

namespace plcuda::channel {

// One side's descriptors of a channel.
struct ChannelFiles {
  static ChannelFiles attached_to(Received& packet) {
    auto& [memory, doorbell, output] = packet.attachments;
    if (!output) {
      throw os_error("receive the channel of a PL/CUDA worker", EMFILE);
    }
    return {std::move(memory), std::move(doorbell), std::move(output)};
  }

  bool send_with(Bytes packet, const UniqueFd& socket) const {
    return send_packet(socket, packet, {memory.get(), doorbell.get(), output.get()});
  }

  UniqueFd memory;
  UniqueFd doorbell;  // A pipe to the worker.
  UniqueFd output;    // A pipe from it.
};

}  // namespace plcuda::channel
