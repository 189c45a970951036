#pragma once

#include <array>
#include <span>
#include <vector>

#include "channel/backend_link.hpp"
#include "channel/column_type.hpp"

namespace plcuda::worker {

// The bytes of an argument of the running call. None for a NULL, or one that is passed by value.
std::span<std::byte> argument_bytes(int index);

// A call's arguments as its function sees them, with pointers that are valid on the device too.
class Arguments {
 public:
  explicit Arguments(channel::SharedBuffer& buffer) : buffer_(buffer) {}

  // The request's bytes, where the backend put them.
  std::span<std::byte> map(const channel::Request& request);

  // A word for each argument. Throws images::Missing.
  const uint64_t* prepare(const channel::Request& request, const channel::ModuleTraits& traits);

  // The bytes from an address inside an argument to its end.
  std::optional<size_t> extent(const void* address) const;

  // Once the device is idle.
  void end_call();

  void wipe();

  // Must come before the buffer is trimmed.
  void unpin();

 private:
  void pin(size_t size);
  void pin_each_for_this_call(const channel::Request& request);

  channel::SharedBuffer& buffer_;
  size_t pinned_size_ = 0;
  std::vector<std::byte*> pinned_for_call_;
  std::byte* managed_copy_ = nullptr;
  std::array<uint64_t, abi::max_arguments> words_{};
};

}  // namespace plcuda::worker
