// The images of stores that a lane has mapped. They stay mapped from call to call, until the
// keeper asks for them back.
#pragma once

#include "base/bytes.hpp"
#include "base/files.hpp"
#include "channel/keeper_protocol.hpp"

namespace plcuda::worker::images {

// The keeper does not have it. The backend can see to that, and call again.
struct Missing {};

void find_keeper_in(Path directory);

// Completes the argument, and holds its image until end_call(). Throws Missing.
void open(channel::keeper::StoreArgument& argument);

// Once the device has finished the call's work.
void end_call();

// Whether the address is in an image that the call holds.
bool contains(const void* address);

// A copy on the host of a few bytes of such an image, which later calls find without a transfer.
const std::byte* read(const std::byte* address, size_t size);

template <class T>
T read(const std::byte* address) {
  return load<T>(read(address, sizeof(T)));
}

}  // namespace plcuda::worker::images
