#include "channel/argument_writer.hpp"

#include <algorithm>
#include <cstring>

namespace plcuda::channel {
namespace {

// Large enough for memcpy to bypass the cache, and small enough for a prompt cancel.
constexpr size_t step = size_t{128} << 20;

}  // namespace

ArgumentWriter::ArgumentWriter(Request& request, SharedBuffer& buffer, Waiter& waiter)
    : request_(request), buffer_(buffer), waiter_(waiter) {
  request_.argument_count = 0;
  request_.argument_bytes = 0;
}

void ArgumentWriter::add(Argument argument) {
  request_.arguments[count_++] = argument;
  request_.argument_count = count_;
  request_.argument_bytes = size_;
}

std::byte* ArgumentWriter::add_unfilled(size_t size, size_t payload_offset) {
  const size_t start = size_ + (-(size_ + payload_offset) % payload_alignment);
  size_ = start + size;
  buffer_.map(size_);
  for (size_t end = start + step; end < size_; end += step) {
    buffer_.allocate(end);
    waiter_.check_for_interrupts();
  }
  std::byte* const value = buffer_.allocate(size_) + start;
  add({.word = start, .kind = Argument::Kind::by_reference});
  return value;
}

void ArgumentWriter::add_copy(std::span<const std::byte> bytes, size_t payload_offset) {
  std::byte* const copy = add_unfilled(bytes.size(), payload_offset);
  for (size_t done = 0; done < bytes.size(); done += step) {
    std::memcpy(copy + done, &bytes[done], std::min(step, bytes.size() - done));
    waiter_.check_for_interrupts();
  }
}

}  // namespace plcuda::channel
