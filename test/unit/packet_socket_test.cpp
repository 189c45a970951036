#include "channel/packet_socket.hpp"

#include <sys/socket.h>

#include "base/build_id.hpp"
#include "base/memory_file.hpp"
#include "support.hpp"

namespace plcuda::channel {
namespace {

using Status = Received::Status;

// The directory's path is too long for a socket's address.
class PacketSocketTest : public testing::Test {
 protected:
  PacketSocketTest() { std::filesystem::create_directories(directory); }

  const ScratchDirectory scratch = test::scratch_directory();
  const Path directory = scratch.path() / std::string(200, 'd');
};

TEST_F(PacketSocketTest, CarriesWholePacketsWithTheirDescriptors) {
  const UniqueFd listener = listen_in(directory);
  UniqueFd client = connect_in(directory);
  const UniqueFd server(accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  ASSERT_TRUE(client && server);
  std::byte room[16];
  EXPECT_EQ(receive_packet(server, room).status, Status::nothing_yet);

  ASSERT_TRUE(send_packet(client, bytes_at("one", 3)));
  ASSERT_TRUE(
      send_packet(client, bytes_at("second", 6), {memory_file_with("x", bytes_of(42)).get()}));
  client.reset();

  const Received plain = receive_packet(server, room);
  EXPECT_EQ(plain.size, 3);
  EXPECT_FALSE(plain.attachments[0]);
  const Received laden = receive_packet(server, room);
  ASSERT_TRUE(laden.size == 6 && laden.attachments[0]);
  EXPECT_EQ(std::memcmp(room, "second", 6), 0);
  EXPECT_EQ(load<int>(FileMapping(laden.attachments[0], FileMapping::Access::read).data()), 42);
  EXPECT_EQ(fcntl(laden.attachments[0].get(), F_GETFD), FD_CLOEXEC);

  EXPECT_EQ(receive_packet(server, room).status, Status::closed);
  EXPECT_FALSE(send_packet(server, bytes_at("late", 4)));
}

TEST_F(PacketSocketTest, ADeadListenersSocketIsReplaced) {
  EXPECT_FALSE(connect_in(directory));
  listen_in(directory);
  EXPECT_TRUE(is_socket(directory / fmt::format("socket-{}", build_id)));
  EXPECT_FALSE(connect_in(directory));
  const UniqueFd listener = listen_in(directory);
  EXPECT_TRUE(connect_in(directory));
}

TEST_F(PacketSocketTest, AMissingDirectoryIsNamed) {
  EXPECT_FALSE(connect_in(directory / "missing"));
  EXPECT_THAT(test::error_of([&] { listen_in(directory / "missing"); }),
              testing::HasSubstr("missing\": No such file or directory"));
}

}  // namespace
}  // namespace plcuda::channel
