#include "channel/packet_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/build_id.hpp"

namespace plcuda::channel {
namespace {

constexpr int socket_flags = SOCK_CLOEXEC | SOCK_NONBLOCK;

// A socket is named for the build, so processes of different ones never meet.
// An address holds about a hundred bytes, so a directory with a long path is named by way of a
// descriptor. That is the slower.
class Address {
 public:
  explicit Address(const Path& directory) {
    const std::string name = fmt::format("socket-{}", build_id);
    std::string path = directory / name;
    if (path.size() >= sizeof address_.sun_path) {
      directory_.reset(open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
      path = fmt::format("/proc/self/fd/{}/{}", directory_.get(), name);
    }
    address_.sun_family = AF_UNIX;
    path.copy(address_.sun_path, path.size());
  }

  const char* path() const { return address_.sun_path; }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

 private:
  UniqueFd directory_;
  sockaddr_un address_{};
};

UniqueFd new_socket() {
  UniqueFd created(socket(AF_UNIX, SOCK_SEQPACKET | socket_flags, 0));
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
  alignas(cmsghdr) char control[CMSG_SPACE(most_attachments * sizeof(int))] = {};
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

std::pair<UniqueFd, UniqueFd> connected_pair() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | socket_flags, 0, ends) != 0) {
    throw os_error("create a socket");
  }
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

UniqueFd accept_from(int listener) {
  return UniqueFd(accept4(listener, nullptr, nullptr, socket_flags));
}

bool send_packet(const UniqueFd& socket, Bytes packet, std::initializer_list<int> attachments) {
  Message message(packet.data(), packet.size());
  auto* const rights = reinterpret_cast<cmsghdr*>(message.control);
  size_t size = 0;
  for (const int attachment : attachments) {
    if (attachment >= 0) {
      std::memcpy(CMSG_DATA(rights) + size, &attachment, sizeof attachment);
      size += sizeof attachment;
    }
  }
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(size);
  message.header.msg_controllen = size != 0 ? CMSG_SPACE(size) : 0;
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
    const auto* const numbers = reinterpret_cast<const std::byte*>(CMSG_DATA(rights));
    const size_t count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    for (size_t i = 0; i < std::min(count, most_attachments); ++i) {
      received.attachments[i].reset(load<int>(numbers + i * sizeof(int)));
    }
  }
  return received;
}

}  // namespace plcuda::channel
