#include "channel/worker_channel.hpp"

#include <poll.h>

#include <csignal>

#include "channel/spin.hpp"

namespace plcuda::channel {
namespace {

using namespace std::chrono_literals;

// The end of the pipe announces the worker's death, unless a process that it started has left its
// group and holds the pipe open. That case is found by looking this often.
constexpr auto liveness_interval = 500ms;

// A wake-up can take a tenth of this. We poll through it only if the last wait was as brief.
constexpr auto brief_wait = 4ms;

// For a cancelled call: one that can stop by itself, and one that may be about to end anyway.
constexpr auto time_to_stop = 1000ms;
constexpr auto time_to_finish = 10ms;

Error corrupt_reply() {
  return Error(sqlstate::external_routine_exception, "PL/CUDA worker sent an invalid reply")
      .hint("The function probably wrote outside its own memory.");
}

// A stray write can leave a bool that is neither true nor false.
Reply copy_of(const Reply& shared) {
  const auto is_set = [](const bool& flag) { return bytes_of(flag)[0] != std::byte{0}; };
  return {shared.kind, is_set(shared.retiring), is_set(shared.heeds_interrupts), shared.word};
}

}  // namespace

WorkerChannel::WorkerChannel(ChannelFiles files, const dispatcher::WorkerKind& kind,
                             EndingSource ending, Waiter& waiter, OutputLines::Sink output)
    : files_(std::move(files)),
      is_shared_(kind.is_shared),
      may_poll_long_(!is_cpu(kind.device)),
      ending_(std::move(ending)),
      waiter_(waiter),
      output_(std::move(output)),
      control_(reinterpret_cast<ControlBlock*>(control_buffer_.map(sizeof(ControlBlock)))),
      requests_(control_->request_number) {}

void WorkerChannel::claim() {
  for (;;) {
    Owner owner = Owner::nobody;
    if (control_->owner.compare_exchange_strong(owner, Owner::backend)) {
      return;
    }
    usable_ = false;
    if (owner != Owner::worker || ending_()) {
      throw WorkerGone{};
    }
    waiter_.wait(Waiter::no_descriptor, 1ms);
    usable_ = true;
  }
}

Request& WorkerChannel::begin_request() {
  usable_ = false;
  if (const uint32_t times = control_->times_trimmed; times != times_trimmed_) {
    times_trimmed_ = times;
    arguments_.forget_pages();
    result_.forget_pages();
  }
  return control_->request;
}

Reply WorkerChannel::exchange(const WhileWaiting& meanwhile) {
  control_->request_number.store(++requests_);
  if (control_->worker_sleeps.load() != 0) {
    [[maybe_unused]] const ssize_t written = write(files_.doorbell.get(), "", 1);
  }
  std::optional<dispatcher::Ending> death;
  if (!spin_until([this] { return replied(); })) {
    const auto start = std::chrono::steady_clock::now();
    if (!expects_brief_wait_ || !spin_until([this] { return replied(); }, brief_wait)) {
      try {
        death = sleep_until_reply(meanwhile);
      } catch (...) {
        ask_to_stop(meanwhile.heeds_interrupts ? time_to_stop : time_to_finish);
        throw;
      }
    }
    expects_brief_wait_ = may_poll_long_ && std::chrono::steady_clock::now() - start < brief_wait;
  }
  finish_output();
  if (death) {
    return explain_death(*death);
  }

  const Reply reply = copy_of(control_->reply);
  usable_ = reply.kind <= Reply::Kind::failure && !reply.retiring;
  if (is_shared_ && (reply.kind == Reply::Kind::doubtful || reply.kind > Reply::Kind::failure)) {
    throw CallLost{.is_suspect = true};
  }
  if (reply.kind == Reply::Kind::doubtful || reply.kind > Reply::Kind::failure) {
    throw corrupt_reply();
  }
  if (reply.kind == Reply::Kind::failure) {
    throw control_->failure.load();
  }
  return reply;
}

Bytes WorkerChannel::result_bytes(size_t size, size_t most) {
  if (size == 0 || size > most) {
    usable_ = false;
    throw corrupt_reply();
  }
  return {result_.map(size), size};
}

// Returns how the worker died, if it did so instead of replying.
std::optional<dispatcher::Ending> WorkerChannel::sleep_until_reply(const WhileWaiting& meanwhile) {
  // The worker stores its reply and then reads this flag. We do the reverse, so one of the two
  // sees what the other wrote.
  control_->backend_sleeps.store(1);
  auto pause_after_end = 1ms;
  while (!replied()) {
    const Pending pending = read_output();
    if (pending == Pending::more) {
      waiter_.check_for_interrupts();
    }
    if (control_->progress_number.load() == requests_ && meanwhile.show_progress) {
      meanwhile.show_progress({control_->progress_done, control_->progress_total});
    }
    if (const std::optional<dispatcher::Ending> ending = ending_(); ending && !replied()) {
      return ending;
    }
    if (replied()) {
      break;
    }
    if (pending == Pending::nothing) {
      waiter_.wait(files_.output.get(), liveness_interval);
    } else if (pending == Pending::end) {
      waiter_.wait(Waiter::no_descriptor, pause_after_end);
      pause_after_end = std::min(pause_after_end + 1ms, liveness_interval);
    }
  }
  control_->backend_sleeps.store(0);
  return std::nullopt;
}

// An error is on its way, so this neither uses the waiter nor passes on any output.
void WorkerChannel::ask_to_stop(std::chrono::milliseconds patience) {
  control_->interrupted_number.store(requests_);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  pollfd pipe{.fd = files_.output.get(), .events = POLLIN, .revents = 0};
  while (std::chrono::steady_clock::now() < deadline && !ending_()) {
    const bool has_replied = replied();
    char unwanted[16384];
    if (read(pipe.fd, unwanted, sizeof unwanted) > 0) {
      continue;
    }
    if (has_replied) {
      control_->backend_sleeps.store(0);
      output_.discard();
      usable_ = !copy_of(control_->reply).retiring;
      return;
    }
    poll(&pipe, 1, 2);
  }
}

WorkerChannel::Pending WorkerChannel::read_output() {
  char chunk[16384];
  const ssize_t count = read(files_.output.get(), chunk, sizeof chunk);
  if (count <= 0) {
    return count == 0 ? Pending::end : Pending::nothing;
  }
  output_.add({chunk, static_cast<size_t>(count)});
  return count == sizeof chunk ? Pending::more : Pending::nothing;
}

void WorkerChannel::finish_output() {
  // Enough for the fullest pipe. A process that the function left behind may never stop writing.
  constexpr int most_reads = 64;
  for (int reads = 0; reads < most_reads && read_output() == Pending::more; ++reads) {
  }
  output_.end_call();
}

Reply WorkerChannel::explain_death(const dispatcher::Ending& ending) const {
  const ExitStatus status = ending.status;
  const bool has_last_words = control_->has_last_words.load() != 0;
  if (ending.was_disabled) {
    throw dispatcher::disabled();
  }
  if (is_shared_) {
    throw CallLost{.is_suspect = has_last_words};
  }
  if (has_last_words) {
    throw control_->failure.load();
  }
  const uint64_t accepted = control_->accepted_number.load();
  if (accepted == 0) {
    throw Error(sqlstate::system_error, "could not start the PL/CUDA worker")
        .detail("It {}.", status.describe());
  }
  if (accepted == requests_ - 1) {
    throw WorkerGone{};
  }
  if (!status.signaled && status.code == abi::null_exit_status) {
    return {.kind = Reply::Kind::null, .retiring = true};
  }
  Error error(sqlstate::external_routine_exception, "PL/CUDA function {}", status.describe());
  if (status.signaled && status.code == SIGKILL) {
    throw std::move(error).hint("The system may have run out of memory. See the kernel's log.");
  }
  throw std::move(error);
}

}  // namespace plcuda::channel
