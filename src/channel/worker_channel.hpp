#pragma once

#include <span>

#include "channel/dispatcher_link.hpp"
#include "channel/output_lines.hpp"
#include "channel/shared_buffer.hpp"

namespace plcuda::channel {

// The worker went away before it took up a request, so the request can go to a new one.
struct WorkerGone {};

// The shared worker gave no answer that can be trusted, so the call has to be made again.
struct CallLost {
  bool is_suspect;  // It may well be the cause.
};

// What may pass between a request and its reply.
struct WhileWaiting {
  std::function<void(Progress)> show_progress;
  bool heeds_interrupts = false;  // When the wait is cancelled, the worker gets longer to reply.
};

// The caller's end of the channel to one lane.
class WorkerChannel {
 public:
  using EndingSource = std::function<std::optional<dispatcher::Ending>()>;

  WorkerChannel(ChannelFiles files, const dispatcher::WorkerKind& kind, EndingSource ending,
                Waiter& waiter, OutputLines::Sink output);

  // Keeps the worker from trimming the buffers, until release(). Throws WorkerGone.
  void claim();
  void release() { control_->owner.store(Owner::nobody, std::memory_order_release); }

  // Starts a request, and leaves the channel unusable until its reply has come.
  Request& begin_request();
  SharedBuffer& argument_buffer() { return arguments_; }

  // Sends the request and waits. A failure, or the worker's death, is thrown.
  Reply exchange(const WhileWaiting& meanwhile = {});

  // Valid until release().
  Bytes result_bytes(size_t size, size_t most);

  // Of a persistent function.
  bool holds_state() const { return control_->holds_state; }

  // Unless an exchange was interrupted, or the worker has died or asked to be replaced.
  bool usable() const { return usable_; }

 private:
  enum class Pending { nothing, more, end };

  bool replied() const { return control_->reply_number.load() == requests_; }
  std::optional<dispatcher::Ending> sleep_until_reply(const WhileWaiting& meanwhile);
  void ask_to_stop(std::chrono::milliseconds patience);
  Pending read_output();
  void finish_output();
  Reply explain_death(const dispatcher::Ending& ending) const;

  ChannelFiles files_;
  bool is_shared_;
  bool may_poll_long_;  // Not for the CPU device, whose kernels would lose a core to it.
  EndingSource ending_;
  Waiter& waiter_;
  OutputLines output_;
  SharedBuffer control_buffer_{files_.memory.get(), 0};
  SharedBuffer arguments_{files_.memory.get(), argument_buffer_offset};
  SharedBuffer result_{files_.memory.get(), result_buffer_offset};
  ControlBlock* control_;
  uint64_t requests_;
  uint32_t times_trimmed_ = 0;
  bool usable_ = true;
  bool expects_brief_wait_ = may_poll_long_;
};

}  // namespace plcuda::channel
