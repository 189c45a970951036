#include "dispatcher/worker.hpp"

#include "channel/worker_command.hpp"

namespace plcuda::dispatcher {
namespace {

using namespace std::chrono_literals;
using namespace channel;

// Killing the shared worker makes all its other calls start again, so a cancelled one gets this
// long to end.
constexpr auto time_for_abandoned_call = 1s;

constexpr auto longest_wait_for_last_calls = 1s;
constexpr auto longest_wait_for_death = 10s;  // It may be stuck in the driver.

Command command_for(const WorkerKind& kind, const WorkerPaths& paths) {
  const std::string runtime(kind.runtime.data(), strnlen(kind.runtime.data(), kind.runtime.size()));
  Command command =
      worker_command(paths.program, kind.is_shared ? WorkerMode::shared : WorkerMode::alone,
                     {runtime, is_cpu(kind.device) ? 0 : kind.device}, paths.keeper_directory);
  command.memory_limit = kind.host_memory_limit;
  if (kind.is_shared) {
    // By default CUDA has eight queues, and streams that share one wait for each other. A value in
    // the server's environment comes first, and so wins.
    command.environment.push_back(fmt::format("CUDA_DEVICE_MAX_CONNECTIONS={}", most_lanes));
  }
  return command;
}

}  // namespace

Worker::Worker(const WorkerKind& kind, const WorkerPaths& paths, LeaseBook& leases,
               Clock::time_point now)
    : kind_(kind), leases_(leases), started_at_(now) {
  if (!kind.is_shared) {
    ChannelFiles files;
    seats_.emplace_back(leases, files);
    process_.emplace(command_for(kind, paths), files.output.get(),
                     std::vector{files.doorbell.get(), files.memory.get()});
    return;
  }
  // What no lane prints is a dying worker's, and the call that is then made alone prints it again.
  const UniqueFd nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  UniqueFd for_worker;
  std::tie(new_lanes_, for_worker) = connected_pair();
  process_.emplace(command_for(kind, paths), nowhere.get(), std::vector{for_worker.get()});
}

// If the worker has died, the seat's holder will hear of it.
Seat* Worker::add_seat() {
  if (!kind_.is_shared || seats_.size() == most_lanes) {
    return nullptr;
  }
  ChannelFiles files;
  Seat& seat = seats_.emplace_back(leases_, files);
  if (!files.send_with(bytes_of(seats_.size()), new_lanes_)) {
    process_->kill();
  }
  return &seat;
}

void Worker::retire(Clock::time_point now) {
  if (state_ == State::serving) {
    state_ = State::retired;
    changed_at_ = now;
  }
}

void Worker::kill(Clock::time_point now) {
  if (state_ != State::dying) {
    process_->kill();
    state_ = State::dying;
    changed_at_ = now;
  }
}

void Worker::abandon(Seat& seat, Clock::time_point now) {
  if (kind_.is_shared) {
    seat.abandon(now);
  } else {
    kill(now);
  }
}

bool Worker::has_idled_too_long(Clock::time_point now) const {
  return std::all_of(seats_.begin(), seats_.end(), [now](const Seat& seat) {
    const std::chrono::milliseconds timeout(seat.lease().idle_timeout_ms);
    return !seat.is_in_use() && timeout != 0ms && now - seat.lease().last_use.load() >= timeout;
  });
}

void Worker::tend(Clock::time_point now) {
  for (Seat& seat : seats_) {
    const std::optional<Clock::time_point> since = seat.abandoned_at();
    if (since && seat.try_to_recover()) {
      if (seat.control().reply.retiring) {
        retire(now);
      }
    } else if (since && now - *since > time_for_abandoned_call) {
      kill(now);
    }
  }
  if (is_serving() && has_idled_too_long(now) &&
      std::all_of(seats_.begin(), seats_.end(), [](Seat& seat) { return seat.take_back(); })) {
    kill(now);
  }
  if (state_ == State::retired) {
    bool is_busy = false;
    for (Seat& seat : seats_) {
      seat.recall();
      is_busy = !seat.take_back() || is_busy;
    }
    if (!is_busy) {
      kill(now);
    }
  }
}

bool Worker::announce_if_dead(bool is_disabled) {
  const std::optional<ExitStatus> status = process_->exit_status();
  if (status) {
    for (const Seat& seat : seats_) {
      if (const Client* const holder = seat.holder()) {
        holder->send({.kind = Response::Kind::ended, .ending = {*status, is_disabled}});
      }
    }
  }
  return status.has_value();
}

bool Worker::is_unsettled() const {
  return state_ == State::retired ||
         std::any_of(seats_.begin(), seats_.end(),
                     [](const Seat& seat) { return seat.abandoned_at().has_value(); });
}

bool Worker::holds_its_place(Clock::time_point now) const {
  if (state_ == State::dying) {
    return now - changed_at_ < longest_wait_for_death;
  }
  return is_serving() || !kind_.is_shared || now - changed_at_ < longest_wait_for_last_calls;
}

}  // namespace plcuda::dispatcher
