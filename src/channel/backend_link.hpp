#pragma once

#include <chrono>
#include <optional>

#include "channel/protocol.hpp"
#include "channel/shared_buffer.hpp"

namespace plcuda::channel {

// The worker's end of the channel, on the descriptors that it was started with.
class BackendLink {
 public:
  enum class Event { request, timeout, hangup };

  BackendLink();

  // A request is accepted on return: from then on the backend will not send it elsewhere.
  Event wait(std::optional<std::chrono::milliseconds> timeout);
  const Request& request() const { return control_->request; }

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
  void release(Owner next) { control_->owner.store(next); }

 private:
  bool requested() const { return control_->request_number.load() != accepted_; }
  Event sleep(std::optional<std::chrono::milliseconds> timeout);
  void wake_backend();

  UniqueFd wake_backend_;  // A copy of stdout, which a function might close.
  SharedBuffer control_buffer_{memory_fd, 0};
  SharedBuffer arguments_{memory_fd, argument_buffer_offset};
  SharedBuffer result_{memory_fd, result_buffer_offset};
  ControlBlock* control_;
  uint64_t accepted_ = 0;
  std::chrono::steady_clock::time_point accepted_at_;
  std::atomic<std::chrono::steady_clock::time_point> next_progress_wake_;
  bool retired_ = false;
};

}  // namespace plcuda::channel
