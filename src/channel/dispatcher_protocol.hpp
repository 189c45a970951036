// What callers say to the dispatcher, which owns all workers and lends out their lanes. A
// connection has at most one lease, or one place in the queue, and loses either when it closes.
#pragma once

#include "base/child_process.hpp"
#include "channel/board.hpp"
#include "channel/device.hpp"

namespace plcuda::channel::dispatcher {

// The dispatcher's descriptors. It ends when the supervisor closes its connection.
inline constexpr int listener_fd = 3;
inline constexpr int supervisor_fd = 4;

inline constexpr int most_private_workers = 1024;

// The server-wide settings. Each process reloads in its own time, so the latest reading wins.
struct Policy {
  int64_t read_at = 0;
  uint32_t max_workers = 1;
  bool is_enabled = true;
};

// What a worker cannot change once it has started.
struct WorkerKind {
  bool operator==(const WorkerKind&) const = default;

  bool is_shared = false;
  uint32_t database = 0;
  DeviceId device = 0;
  uint64_t host_memory_limit = 0;
  std::array<char, 1024> runtime{};            // The path of CUDA's, or the CPU device's.
  std::array<char, 160> database_directory{};  // When that is gone, so is the database.
};

struct Request {
  enum class Kind : uint8_t {
    hello,    // Gets the board.
    acquire,  // Gets a lease and the files of its channel, when its turn comes.
    notify,   // The policy has changed, or a recalled lease has been closed. No answer.
    leave,    // The lane is unfit, or still busy with a call that nobody wants. No answer.
    place,    // Gets the least busy of `devices`: that of `worker`, if none is less busy.
    list,     // Gets a file of ActivityRecords.
    dismiss,  // The database of `worker` has dropped the extension. No answer.
  };

  Kind kind;
  Policy policy{};
  int32_t backend = 0;  // Whose call it is.
  uint32_t role = 0;
  uint32_t function = 0;
  WorkerKind worker{};
  bool wants_new_worker = false;  // The last was unfit, so it keeps its turn.
  DeviceRange devices{};
};

struct Ending {
  ExitStatus status;
  bool was_disabled = false;
};

struct Response {
  // `ended` comes unasked, when the worker of the last lease has died.
  enum class Kind : uint8_t { failure, done, ended };

  Kind kind = Kind::done;
  uint32_t lease_index = 0;
  uint64_t lease_number = 0;
  uint32_t tenancy = 0;
  bool holds_foreign_state = false;  // Of the last tenant's persistent functions.
  DeviceId device = 0;
  Ending ending{};
  Failure failure{};
};

// 0 stands for none.
struct ActivityRecord {
  enum class State : uint8_t { queued, running, idle, stopping };

  int32_t worker = 0;
  bool is_shared = false;
  DeviceId device = 0;
  uint32_t database = 0;
  int32_t backend = 0;
  uint32_t role = 0;
  uint32_t function = 0;
  State state = State::idle;
  std::optional<Progress> progress = std::nullopt;
  uint64_t device_bytes = 0;
};

inline Error disabled() {
  return Error(sqlstate::object_not_in_prerequisite_state, "PL/CUDA is disabled")
      .hint("Set plcuda.enabled to on, and reload the server's configuration.");
}

}  // namespace plcuda::channel::dispatcher
