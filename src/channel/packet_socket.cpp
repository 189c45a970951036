#include "channel/packet_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>

namespace plcuda::channel {
namespace {

// An address holds about a hundred bytes, so the directory is named by way of a descriptor.
class Address {
 public:
  explicit Address(const Path& directory)
      : directory_(open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
    address_.sun_family = AF_UNIX;
    std::snprintf(address_.sun_path, sizeof address_.sun_path, "/proc/self/fd/%d/socket",
                  directory_.get());
  }

  const char* path() const { return address_.sun_path; }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

 private:
  UniqueFd directory_;
  sockaddr_un address_{};
};

UniqueFd new_socket() {
  UniqueFd created(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!created) {
    throw os_error("create a socket");
  }
  return created;
}

struct Message {
  Message(const void* data, size_t size) : body{const_cast<void*>(data), size} {
    header.msg_iov = &body;
    header.msg_iovlen = 1;
    header.msg_control = control;
    header.msg_controllen = sizeof control;
  }

  iovec body;
  msghdr header{};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
};

}  // namespace

UniqueFd listen_in(const Path& directory) {
  const Address address(directory);
  UniqueFd listener = new_socket();
  unlink(address.path());
  if (bind(listener.get(), address.get(), sizeof(sockaddr_un)) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    const int code = errno;
    throw os_error(fmt::format("listen in \"{}\"", directory.native()), code);
  }
  return listener;
}

UniqueFd connect_in(const Path& directory) {
  const Address address(directory);
  UniqueFd connection = new_socket();
  if (connect(connection.get(), address.get(), sizeof(sockaddr_un)) != 0) {
    connection.reset();
  }
  return connection;
}

bool send_packet(const UniqueFd& socket, Bytes packet, int attachment) {
  Message message(packet.data(), packet.size());
  if (attachment < 0) {
    message.header.msg_controllen = 0;
  } else {
    auto* const rights = reinterpret_cast<cmsghdr*>(message.control);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof attachment);
    std::memcpy(CMSG_DATA(rights), &attachment, sizeof attachment);
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket.get(), &message.header, MSG_NOSIGNAL)) >= 0;
}

Received receive_packet(const UniqueFd& socket, std::span<std::byte> room) {
  Message message(room.data(), room.size());
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket.get(), &message.header, MSG_CMSG_CLOEXEC));
  if (size <= 0) {
    return {size < 0 && errno == EAGAIN ? Received::Status::nothing_yet : Received::Status::closed};
  }
  Received received{Received::Status::packet, static_cast<size_t>(size)};
  if (const cmsghdr* const rights = CMSG_FIRSTHDR(&message.header)) {
    received.attachment.reset(load<int>(reinterpret_cast<const std::byte*>(CMSG_DATA(rights))));
  }
  return received;
}

}  // namespace plcuda::channel
