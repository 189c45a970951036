#include "channel/backend_link.hpp"

#include <poll.h>

#include <algorithm>

#include "channel/spin.hpp"

namespace plcuda::channel {

BackendLink::BackendLink(ChannelFiles files)
    : files_(std::move(files)),
      control_(reinterpret_cast<ControlBlock*>(control_buffer_.map(sizeof(ControlBlock)))) {}

BackendLink::Event BackendLink::wait(std::optional<std::chrono::milliseconds> timeout) {
  // After a longer call the client too has to wake, so the next request is later in coming.
  const std::chrono::nanoseconds since_request = std::chrono::steady_clock::now() - accepted_at_;
  const auto patience =
      std::clamp<std::chrono::nanoseconds>(since_request / 4, spin_time, 5 * spin_time);
  const Event event =
      spin_until([this] { return requested(); }, patience) ? Event::request : sleep(timeout);
  if (event == Event::request) {
    accepted_at_ = std::chrono::steady_clock::now();
    control_->accepted_number.store(++accepted_, std::memory_order_release);
  }
  return event;
}

BackendLink::Event BackendLink::sleep(std::optional<std::chrono::milliseconds> timeout) {
  control_->worker_sleeps.store(1);
  bool hangup = false;
  pollfd doorbell{.fd = files_.doorbell.get(), .events = POLLIN, .revents = 0};
  if (!requested() && poll(&doorbell, 1, timeout ? static_cast<int>(timeout->count()) : -1) > 0) {
    char rings[64];
    hangup = read(doorbell.fd, rings, sizeof rings) <= 0;
  }
  control_->worker_sleeps.store(0);
  if (hangup) {
    return Event::hangup;
  }
  return requested() ? Event::request : Event::timeout;
}

void BackendLink::reply(Reply reply) {
  // No request can have come yet, so the function has overwritten the control block.
  reply.retiring |= requested();
  retired_ = reply.retiring;
  control_->reply = reply;
  control_->reply_number.store(accepted_);
  wake_backend();
}

// The backend looks whenever it wakes, and so finds the updates that wake nobody too.
void BackendLink::show_progress(Progress progress) {
  constexpr std::chrono::milliseconds time_between_wakes{100};
  control_->progress_total.store(progress.total, std::memory_order_relaxed);
  control_->progress_done.store(progress.done, std::memory_order_relaxed);
  control_->progress_number.store(accepted_, std::memory_order_release);
  if (const auto now = std::chrono::steady_clock::now(); now >= next_progress_wake_.load()) {
    next_progress_wake_ = now + time_between_wakes;
    wake_backend();
  }
}

void BackendLink::wake_backend() {
  if (control_->backend_sleeps.load() != 0) {
    [[maybe_unused]] const ssize_t written = write(output(), "", 1);
  }
}

void BackendLink::reply(const Error& error, bool retiring) {
  control_->failure.store(error);
  reply({.kind = Reply::Kind::failure, .retiring = retiring});
}

void BackendLink::trim_buffers() {
  arguments_.trim();
  result_.trim();
  ++control_->times_trimmed;
}

void BackendLink::wipe() {
  arguments_.wipe();
  result_.wipe();
  std::fill(std::begin(control_->request.arguments), std::end(control_->request.arguments),
            Argument{});
  control_->failure = {};
}

bool BackendLink::try_claim() {
  Owner expected = Owner::nobody;
  return control_->owner.compare_exchange_strong(expected, Owner::worker);
}

}  // namespace plcuda::channel
