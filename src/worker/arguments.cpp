#include "worker/arguments.hpp"

#include <cstring>

#include "worker/gpu.hpp"
#include "worker/gpu_memory.hpp"
#include "worker/images.hpp"
#include "worker/per_lane.hpp"
#include "worker/running_call.hpp"

namespace plcuda::worker {
namespace {

struct State {
  const channel::Request* current_request = nullptr;
  std::byte* current_bytes = nullptr;
};

PerLane<State> lane;

Error no_such_argument(long index) {
  return Error(sqlstate::external_routine_exception, "PLCUDA_ARG_ISNULL({}) is out of range", index)
      .detail("The function has {} arguments, numbered from 0.",
              lane->current_request->argument_count);
}

void pin_range(std::byte* start, size_t size) {
  const cuda::Status status = cuda::host_register(start, size, cuda::host_portable_and_mapped);
  if (status != cuda::success) {
    throw gpu::error(fmt::format("could not pin {} bytes of arguments", size), status);
  }
}

}  // namespace

std::span<std::byte> argument_bytes(int index) {
  const channel::Argument& argument = lane->current_request->arguments[index];
  return argument.is_in_buffer() ? std::span(lane->current_bytes + argument.word, argument.size)
                                 : std::span<std::byte>();
}

std::span<std::byte> Arguments::map(const channel::Request& request) {
  if (request.argument_bytes > buffer_.mapped_size()) {
    unpin();
  }
  return {buffer_.map(request.argument_bytes), request.argument_bytes};
}

const uint64_t* Arguments::prepare(const channel::Request& request,
                                   const channel::ModuleTraits& traits) {
  lane->current_request = &request;
  std::span<std::byte> bytes = map(request);
  for (const channel::Argument& argument : request.given_arguments()) {
    if (argument.kind == channel::Argument::Kind::store) {
      images::open(*reinterpret_cast<channel::keeper::StoreArgument*>(&bytes[argument.word]));
    }
  }
  if (traits.uses_gpu && !bytes.empty()) {
    if (traits.checks_accesses) {
      pin_each_for_this_call(request);
    } else if (request.managed_memory == channel::ManagedMemory::always) {
      managed_copy_ = gpu_memory::allocate_managed(bytes.size());
      std::memcpy(managed_copy_, bytes.data(), bytes.size());
      bytes = {managed_copy_, bytes.size()};
    } else if (bytes.size() > pinned_size_) {
      pin(channel::SharedBuffer::capacity_for(bytes.size()));
    }
  }
  lane->current_bytes = bytes.data();
  for (size_t i = 0; i < request.argument_count; ++i) {
    const channel::Argument& argument = request.arguments[i];
    words_[i] = argument.kind == channel::Argument::Kind::empty_store ? 0
                : argument.is_in_buffer() ? abi::to_word(bytes.data() + argument.word)
                                          : argument.word;
  }
  return words_.data();
}

void Arguments::end_call() {
  for (; !pinned_for_call_.empty(); pinned_for_call_.pop_back()) {
    cuda::host_unregister(pinned_for_call_.back());
  }
  if (managed_copy_ != nullptr) {
    gpu_memory::give_back(std::exchange(managed_copy_, nullptr));
  }
}

std::optional<size_t> Arguments::extent(const void* address) const {
  for (size_t i = 0; i < lane->current_request->argument_count; ++i) {
    const size_t size = lane->current_request->arguments[i].size;
    if (const uint64_t offset = abi::to_word(address) - words_[i]; offset < size) {
      return size - offset;
    }
  }
  return std::nullopt;
}

void Arguments::pin(size_t size) {
  unpin();
  pin_range(buffer_.data(), size);
  pinned_size_ = size;
}

// Each with one of the zero bytes after it, which ends a text.
void Arguments::pin_each_for_this_call(const channel::Request& request) {
  unpin();
  for (const channel::Argument& argument : request.given_arguments()) {
    if (argument.is_in_buffer()) {
      pin_range(buffer_.data() + argument.word, argument.size + 1);
      pinned_for_call_.push_back(buffer_.data() + argument.word);
    }
  }
}

void Arguments::wipe() { words_ = {}; }

void Arguments::unpin() {
  if (std::exchange(pinned_size_, 0) != 0) {
    cuda::host_unregister(buffer_.data());
  }
}

}  // namespace plcuda::worker

bool plcuda_argument_is_null(long index) {
  using namespace plcuda;
  const channel::Request& request = *worker::lane->current_request;
  if (index < 0 || index >= request.argument_count) {
    worker::running_call::fail(worker::no_such_argument(index));
  }
  using Kind = channel::Argument::Kind;
  const Kind kind = request.arguments[index].kind;
  return kind == Kind::null || kind == Kind::empty_store;
}
