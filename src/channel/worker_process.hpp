#pragma once

#include <span>

#include "base/child_process.hpp"
#include "channel/output_lines.hpp"
#include "channel/protocol.hpp"
#include "channel/shared_buffer.hpp"

namespace plcuda::channel {

// The worker went away before it took up a request, so the request can go to a new one.
struct WorkerGone {};

// What may pass between a request and its reply.
struct WhileWaiting {
  std::function<void(Progress)> show_progress;
  bool heeds_interrupts = false;  // When the wait is cancelled, the worker gets a moment to reply.
};

// The backend's end of the channel to one worker.
class WorkerProcess {
 public:
  WorkerProcess(const Command& command, Waiter& waiter, OutputLines::Sink output);

  // Keeps the worker from trimming the buffers or exiting, until release(). Throws WorkerGone.
  void claim();
  void release() { control_->owner.store(Owner::nobody, std::memory_order_release); }

  // Starts a request, and leaves the channel unusable until its reply has come.
  Request& begin_request();
  SharedBuffer& argument_buffer() { return arguments_; }

  // Not for the CPU device, whose kernels would lose a core to it.
  void allow_long_polling() { may_poll_long_ = true; }

  // Sends the request and waits. A failure, or the worker's death, is thrown.
  Reply exchange(const WhileWaiting& meanwhile = {});

  // Valid until release().
  std::span<const std::byte> result_bytes(size_t size, size_t most);

  // True from the first reply on, unless an exchange was interrupted, or the worker has died or
  // asked to be replaced. A worker that has had no call does not know when to time out.
  bool usable() const { return usable_; }

 private:
  WorkerProcess(const Command& command, Waiter& waiter, OutputLines::Sink output, Pipe to_worker,
                Pipe from_worker);

  enum class Pending { nothing, more, end };

  bool replied() const { return control_->reply_number.load() == requests_; }
  std::optional<ExitStatus> sleep_until_reply(const WhileWaiting& meanwhile);
  void ask_to_stop();
  Pending read_output();
  void finish_output();
  Reply explain_death(ExitStatus status) const;

  Waiter& waiter_;
  OutputLines output_;
  UniqueFd doorbell_;
  UniqueFd output_pipe_;
  UniqueFd memory_;
  SharedBuffer control_buffer_;
  SharedBuffer arguments_;
  SharedBuffer result_;
  ControlBlock* control_;
  ChildProcess child_;
  uint64_t requests_ = 0;
  uint32_t times_trimmed_ = 0;
  bool usable_ = false;
  bool may_poll_long_ = false;
  bool expects_brief_wait_ = false;
};

}  // namespace plcuda::channel
