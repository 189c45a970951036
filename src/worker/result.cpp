#include "worker/result.hpp"

#include <cstring>

#include "worker/crashes.hpp"
#include "worker/gpu_memory.hpp"
#include "worker/host_heap.hpp"
#include "worker/images.hpp"
#include "worker/typed/outputs.hpp"

namespace plcuda::worker {
namespace {

using channel::invalid_result;
using channel::Reply;
using channel::ResultLayout;

void require_host_memory(const void* value) {
  if (gpu_memory::is_device_memory(value) || images::contains(value)) {
    throw invalid_result("a pointer to device memory").hint("Copy the result to the host first.");
  }
  if (crashes::is_on_stack(value)) {
    throw invalid_result("a pointer to a local variable")
        .hint("Allocate the result with malloc, or return a C string as plcuda::text(string).");
  }
}

// The other forms of header stand for short, compressed and external values, which the backend
// would follow without question.
size_t varlena_size(const void* value) {
  uint32_t header = 0;
  std::memcpy(&header, value, sizeof header);
  const size_t size = header >> 2;
  if ((header & 3) != 0 || size < sizeof header) {
    throw invalid_result("a value with an invalid length header")
        .detail("The header is {:#010x}.", header)
        .hint(
            "Use SET_VARSIZE with the total size: at least VARHDRSZ, and less than 1 GB. "
            "Return a C string as plcuda::text(string).");
  }
  return size;
}

void require_room(const void* value, size_t size, const Arguments& arguments) {
  std::optional<size_t> room = arguments.extent(value);
  room = room ? room : gpu_memory::extent(value);
  room = room ? room : host_heap::extent(value);
  if (room == 0) {
    throw invalid_result("a pointer to memory that it has freed");
  }
  if (room && size > *room) {
    throw invalid_result("a value whose length exceeds its memory")
        .detail("The length is {} bytes, and the memory ends after {}.", size, *room);
  }
}

}  // namespace

Reply export_result(const abi::Call& call, ResultLayout layout, const Arguments& arguments,
                    channel::SharedBuffer& buffer) {
  if (call.result_is_null) {
    return {};
  }
  if (layout.kind == ResultLayout::Kind::by_value) {
    return {.kind = Reply::Kind::value, .word = call.result};
  }
  if (typed::outputs::any()) {
    return typed::outputs::export_to(buffer, layout, arguments);
  }
  const auto* const value = abi::from_word<const void*>(call.result);
  if (value == nullptr) {
    return {};
  }
  Reply reply{.kind = Reply::Kind::value};
  copy_pointed_to(value, layout.length, arguments, [&](size_t size) {
    reply.word = size;
    return buffer.allocate(size);
  });
  return reply;
}

void copy_pointed_to(const void* value, size_t length, const Arguments& arguments,
                     const std::function<std::byte*(size_t)>& allocate) {
  require_host_memory(value);
  const crashes::ReadingResult blame_the_pointer;
  const size_t size = length != 0 ? length : varlena_size(value);
  require_room(value, size, arguments);
  std::memcpy(allocate(size), value, size);
}

}  // namespace plcuda::worker
