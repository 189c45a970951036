#include "channel/argument_writer.hpp"

#include <cstring>
#include <new>

#include "base/bulk_copy.hpp"

namespace plcuda::channel {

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
  constexpr size_t step = size_t{64} << 20;  // Between checks for a cancel.
  const size_t gap = size_;
  const size_t start = gap + (-(gap + payload_offset) % payload_alignment);
  size_ = start + size + zeros_after_value;
  buffer_.map(size_);
  for (size_t end = start + step; end < size_; end += step) {
    buffer_.allocate(end);
    waiter_.check_for_interrupts();
  }
  std::byte* const data = buffer_.allocate(size_);
  std::memset(data + gap, 0, start - gap);
  std::memset(data + start + size, 0, zeros_after_value);
  add({.word = start, .size = static_cast<uint32_t>(size), .kind = Argument::Kind::by_reference});
  return data + start;
}

void ArgumentWriter::add_copy(std::span<const std::byte> bytes) {
  bulk_copy(add_unfilled(bytes.size(), 0), bytes, waiter_);
}

void ArgumentWriter::copy_all(const Request& request, Bytes bytes) {
  size_ = bytes.size();
  bulk_copy(buffer_.allocate(size_), bytes, waiter_);
  for (const Argument& argument : request.given_arguments()) {
    add(argument);
  }
}

void ArgumentWriter::add_store(const std::optional<keeper::ImageKey>& key,
                               std::initializer_list<Bytes> rest) {
  size_t size = sizeof(keeper::StoreArgument);
  for (const Bytes part : rest) {
    size += part.size();
  }
  std::byte* next = add_unfilled(size, 0);
  new (next) keeper::StoreArgument{
      .handle = {}, .address = nullptr, .key = key.value_or(keeper::ImageKey{})};
  next += sizeof(keeper::StoreArgument);
  for (const Bytes part : rest) {
    next = std::copy(part.begin(), part.end(), next);
  }
  request_.arguments[count_ - 1].kind = key ? Argument::Kind::store : Argument::Kind::empty_store;
}

}  // namespace plcuda::channel
