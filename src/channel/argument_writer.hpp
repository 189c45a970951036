#pragma once

#include <span>

#include "base/bytes.hpp"
#include "base/waiter.hpp"
#include "channel/keeper_protocol.hpp"
#include "channel/shared_buffer.hpp"

namespace plcuda::channel {

// Fills in the arguments of a request, in order.
class ArgumentWriter {
 public:
  // What cudaMalloc gives: reads coalesce, and vector loads are legal.
  static constexpr size_t payload_alignment = 256;

  // Code that takes text for a C string would otherwise read on into an earlier call's bytes.
  static constexpr size_t zeros_after_value = 8;

  ArgumentWriter(Request& request, SharedBuffer& buffer, Waiter& waiter);

  void add_null() { add({.word = 0, .size = 0, .kind = Argument::Kind::null}); }
  void add_value(uint64_t word) {
    add({.word = word, .size = 0, .kind = Argument::Kind::by_value});
  }

  // Places a value so that its bytes from `payload_offset` on are aligned. The caller fills it in
  // before adding another.
  std::byte* add_unfilled(size_t size, size_t payload_offset);

  void add_copy(std::span<const std::byte> bytes);

  // Without a key if it has no rows. The parts of `rest` follow it.
  void add_store(const std::optional<keeper::ImageKey>& key, std::initializer_list<Bytes> rest);

  // In place of all that: the arguments of another request, and the bytes of its buffer.
  void copy_all(const Request& request, Bytes bytes);

 private:
  void add(Argument argument);

  Request& request_;
  SharedBuffer& buffer_;
  Waiter& waiter_;
  size_t count_ = 0;
  size_t size_ = 0;
};

}  // namespace plcuda::channel
