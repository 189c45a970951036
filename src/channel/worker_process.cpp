#include "channel/worker_process.hpp"

#include <poll.h>

#include <csignal>
#include <new>

#include "base/memory_file.hpp"
#include "channel/spin.hpp"

namespace plcuda::channel {
namespace {

using namespace std::chrono_literals;

// The end of the pipe announces the worker's death, unless a process that it started holds the
// pipe open. That case is found by looking this often.
constexpr auto liveness_interval = 500ms;

// A wake-up can take a tenth of this. We poll through it only if the last wait was as brief.
constexpr auto brief_wait = 2ms;

// For a function that has been asked to stop.
constexpr auto time_to_stop = 1s;

Error corrupt_reply() {
  return Error(sqlstate::external_routine_exception, "PL/CUDA worker sent an invalid reply")
      .hint("The function probably wrote outside its own memory.");
}

}  // namespace

WorkerProcess::WorkerProcess(const Command& command, Waiter& waiter, OutputLines::Sink output)
    : WorkerProcess(command, waiter, std::move(output), Pipe(), Pipe()) {}

WorkerProcess::WorkerProcess(const Command& command, Waiter& waiter, OutputLines::Sink output,
                             Pipe to_worker, Pipe from_worker)
    : waiter_(waiter),
      output_(std::move(output)),
      doorbell_(std::move(to_worker.writer)),
      output_pipe_(std::move(from_worker.reader)),
      memory_(create_memory_file("plcuda", memory_file_size)),
      control_buffer_(memory_.get(), 0),
      arguments_(memory_.get(), argument_buffer_offset),
      result_(memory_.get(), result_buffer_offset),
      control_(new (control_buffer_.allocate(sizeof(ControlBlock))) ControlBlock{}),
      child_(command, from_worker.writer.get(), {to_worker.reader.get(), memory_.get()}) {
  set_nonblocking(doorbell_);
  set_nonblocking(output_pipe_);
}

void WorkerProcess::claim() {
  for (;;) {
    Owner owner = Owner::nobody;
    if (control_->owner.compare_exchange_strong(owner, Owner::backend)) {
      break;
    }
    if (owner != Owner::worker || child_.exit_status()) {
      usable_ = false;
      throw WorkerGone{};
    }
    waiter_.wait(Waiter::no_descriptor, 1ms);
  }
  if (const uint32_t times = control_->times_trimmed; times != times_trimmed_) {
    times_trimmed_ = times;
    arguments_.forget_pages();
    result_.forget_pages();
  }
}

Request& WorkerProcess::begin_request() {
  usable_ = false;
  return control_->request;
}

Reply WorkerProcess::exchange(const WhileWaiting& meanwhile) {
  control_->request_number.store(++requests_);
  if (control_->worker_sleeps.load() != 0) {
    [[maybe_unused]] const ssize_t written = write(doorbell_.get(), "", 1);
  }
  std::optional<ExitStatus> death;
  if (!spin_until([this] { return replied(); })) {
    const auto start = std::chrono::steady_clock::now();
    if (!expects_brief_wait_ || !spin_until([this] { return replied(); }, brief_wait)) {
      try {
        death = sleep_until_reply(meanwhile);
      } catch (...) {
        if (meanwhile.heeds_interrupts) {
          ask_to_stop();
        }
        throw;
      }
    }
    expects_brief_wait_ = may_poll_long_ && std::chrono::steady_clock::now() - start < brief_wait;
  }
  finish_output();
  if (death) {
    return explain_death(*death);
  }

  const Reply reply = control_->reply;
  if (reply.kind > Reply::Kind::failure) {
    throw corrupt_reply();
  }
  usable_ = !reply.retiring;
  if (reply.kind == Reply::Kind::failure) {
    throw control_->failure.load();
  }
  return reply;
}

std::span<const std::byte> WorkerProcess::result_bytes(size_t size, size_t most) {
  if (size == 0 || size > most) {
    usable_ = false;
    throw corrupt_reply();
  }
  return {result_.map(size), size};
}

// Returns how the worker died, if it did so instead of replying.
std::optional<ExitStatus> WorkerProcess::sleep_until_reply(const WhileWaiting& meanwhile) {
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
    if (const std::optional<ExitStatus> status = child_.exit_status(); status && !replied()) {
      return status;
    }
    if (replied()) {
      break;
    }
    if (pending == Pending::nothing) {
      waiter_.wait(output_pipe_.get(), liveness_interval);
    } else if (pending == Pending::end) {
      waiter_.wait(Waiter::no_descriptor, pause_after_end);
      pause_after_end = std::min(pause_after_end + 1ms, liveness_interval);
    }
  }
  control_->backend_sleeps.store(0);
  return std::nullopt;
}

// An error is on its way, so this neither uses the waiter nor passes on any output.
void WorkerProcess::ask_to_stop() {
  control_->interrupted_number.store(requests_);
  const auto deadline = std::chrono::steady_clock::now() + time_to_stop;
  pollfd pipe{.fd = output_pipe_.get(), .events = POLLIN, .revents = 0};
  while (std::chrono::steady_clock::now() < deadline && !child_.exit_status()) {
    const bool has_replied = replied();
    char unwanted[16384];
    if (read(pipe.fd, unwanted, sizeof unwanted) > 0) {
      continue;
    }
    if (has_replied) {
      control_->backend_sleeps.store(0);
      output_.discard();
      usable_ = !control_->reply.retiring;
      return;
    }
    poll(&pipe, 1, 10);
  }
}

WorkerProcess::Pending WorkerProcess::read_output() {
  char chunk[16384];
  const ssize_t count = read(output_pipe_.get(), chunk, sizeof chunk);
  if (count <= 0) {
    return count == 0 ? Pending::end : Pending::nothing;
  }
  output_.add({chunk, static_cast<size_t>(count)});
  return count == sizeof chunk ? Pending::more : Pending::nothing;
}

void WorkerProcess::finish_output() {
  // Enough for the fullest pipe. A process that the function left behind may never stop writing.
  constexpr int most_reads = 64;
  for (int reads = 0; reads < most_reads && read_output() == Pending::more; ++reads) {
  }
  output_.end_call();
}

Reply WorkerProcess::explain_death(ExitStatus status) const {
  if (control_->has_last_words.load() != 0) {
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
