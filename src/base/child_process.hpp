#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/unique_fd.hpp"
#include "base/waiter.hpp"

namespace plcuda {

struct Command {
  std::vector<std::string> arguments;  // The first is the program's path. No shell is involved.
  std::vector<std::string> environment;
  Path directory = "/";
  uint64_t memory_limit = 0;  // Bytes of private memory for each process; 0 for no limit.
};

struct ExitStatus {
  bool signaled = false;
  int code = 0;  // The exit status, or the signal's number.

  bool succeeded() const { return !signaled && code == 0; }
  // "exited with status 2", "was terminated by signal 9 (Killed)"
  std::string describe() const;
};

// A child and everything that it starts, as a process group of its own. The whole group is killed
// when this object goes, or when its process dies, however that happens.
class ChildProcess {
 public:
  // The child reads /dev/null, writes both of its streams to `output`, and finds `extra` as
  // descriptors 3, 4 and so on. It inherits nothing else.
  ChildProcess(const Command& command, int output, const std::vector<int>& extra = {});
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  pid_t pid() const { return pid_; }

  // Without waiting for it to die.
  void kill() const;

  // Empty while the child runs.
  std::optional<ExitStatus> exit_status() const;

  // Hands `take` some of what it has written to `output`, a non-blocking pipe, or else waits for
  // more. Empty until it has ended and all of that has been taken.
  std::optional<ExitStatus> attend(const UniqueFd& output, Waiter& waiter,
                                   std::chrono::milliseconds timeout,
                                   const std::function<void(std::string_view)>& take) const;

 private:
  pid_t pid_ = 0;
  UniqueFd lifeline_;
};

struct CommandResult {
  ExitStatus status;
  std::string output;  // The start of it, if there was very much.
};

CommandResult run_command(const Command& command, Waiter& waiter);

}  // namespace plcuda
