#pragma once

#include <chrono>
#include <optional>

#include "channel/channel_files.hpp"
#include "channel/protocol.hpp"
#include "channel/shared_buffer.hpp"

namespace plcuda::channel {

// The worker's end of a channel.
class BackendLink {
 public:
  enum class Event { request, timeout, hangup };

  explicit BackendLink(ChannelFiles files);

  // A request is accepted on return: from then on the backend will not send it elsewhere.
  Event wait(std::optional<std::chrono::milliseconds> timeout);
  const Request& request() const { return control_->request; }
  std::chrono::steady_clock::time_point accepted_at() const { return accepted_at_; }

  void reply(Reply reply);
  void reply(const Error& error, bool retiring);

  // During a call, from any thread.
  void show_progress(Progress progress);
  bool is_interrupted() const { return control_->interrupted_number.load() == accepted_; }

  // After a reply that asks for a new worker, nothing more may be written to the channel.
  bool retired() const { return retired_; }

  // Where a dying worker says why. Safe in a signal handler.
  Failure& last_words() {
    control_->has_last_words.store(1);
    return control_->failure;
  }

  SharedBuffer& arguments() { return arguments_; }
  SharedBuffer& result() { return result_; }
  void trim_buffers();

  // Between requests the buffers are ours only after a successful claim.
  bool try_claim();
  void release() { control_->owner.store(Owner::nobody); }

  int output() const { return files_.output.get(); }

  // For the dispatcher.
  void show_device_bytes(uint64_t bytes) {
    control_->device_bytes.store(bytes, std::memory_order_relaxed);
  }
  void show_holdings(bool holds_state, bool is_personal) {
    control_->holds_state = holds_state;
    control_->is_personal = is_personal;
  }

  // During a request that has no arguments: removes every value of earlier ones.
  void wipe();

 private:
  bool requested() const { return control_->request_number.load() != accepted_; }
  Event sleep(std::optional<std::chrono::milliseconds> timeout);
  void wake_backend();

  ChannelFiles files_;
  SharedBuffer control_buffer_{files_.memory.get(), 0};
  SharedBuffer arguments_{files_.memory.get(), argument_buffer_offset};
  SharedBuffer result_{files_.memory.get(), result_buffer_offset};
  ControlBlock* control_;
  uint64_t accepted_ = 0;
  std::chrono::steady_clock::time_point accepted_at_;
  std::atomic<std::chrono::steady_clock::time_point> next_progress_wake_;
  bool retired_ = false;
};

}  // namespace plcuda::channel
