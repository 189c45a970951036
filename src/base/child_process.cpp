#include "base/child_process.hpp"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <thread>

namespace plcuda {
namespace {

using namespace std::chrono_literals;

// A killed process may sit in a driver call for any length of time, and a cancel has to return.
constexpr auto longest_wait_for_death = 500ms;
constexpr size_t most_command_output = size_t{1} << 20;
constexpr rlim_t largest_command_file = rlim_t{1} << 30;

void check_spawn_setup(int code) {
  if (code != 0) {
    throw os_error("prepare a child process", code);
  }
}

class SpawnAttributes {
 public:
  SpawnAttributes() {
    check_spawn_setup(posix_spawnattr_init(&attributes_));
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes_, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes_, &signals);
    posix_spawnattr_setflags(
        &attributes_, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  }
  SpawnAttributes(const SpawnAttributes&) = delete;
  SpawnAttributes& operator=(const SpawnAttributes&) = delete;
  ~SpawnAttributes() { posix_spawnattr_destroy(&attributes_); }

  const posix_spawnattr_t* get() const { return &attributes_; }

 private:
  posix_spawnattr_t attributes_{};
};

class SpawnActions {
 public:
  SpawnActions() { check_spawn_setup(posix_spawn_file_actions_init(&actions_)); }
  SpawnActions(const SpawnActions&) = delete;
  SpawnActions& operator=(const SpawnActions&) = delete;
  ~SpawnActions() { posix_spawn_file_actions_destroy(&actions_); }

  // Makes `sources` the child's descriptors from 1 up, and closes all others.
  void inherit_only(const std::vector<int>& sources) {
    const int count = static_cast<int>(sources.size());
    // By way of higher numbers, because one descriptor's target may be another's source.
    const int spare = std::max(count, *std::max_element(sources.begin(), sources.end())) + 1;
    for (int i = 0; i < count; ++i) {
      check_spawn_setup(posix_spawn_file_actions_adddup2(&actions_, sources[i], spare + i));
    }
    for (int i = 0; i < count; ++i) {
      check_spawn_setup(posix_spawn_file_actions_adddup2(&actions_, spare + i, 1 + i));
    }
    check_spawn_setup(posix_spawn_file_actions_addclosefrom_np(&actions_, 1 + count));
    check_spawn_setup(posix_spawn_file_actions_addopen(&actions_, 0, "/dev/null", O_RDONLY, 0));
  }

  void change_directory(const Path& directory) {
    check_spawn_setup(posix_spawn_file_actions_addchdir_np(&actions_, directory.c_str()));
  }

  const posix_spawn_file_actions_t* get() const { return &actions_; }

 private:
  posix_spawn_file_actions_t actions_{};
};

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) {
    pointers.push_back(const_cast<char*>(string.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

// The kernel signals a pipe's owner when its last writer goes. With SIGKILL as that signal, a whole
// group dies with us; PR_SET_PDEATHSIG would reach only the child, not a compiler's own children.
void kill_group_on_hangup(const UniqueFd& reader, pid_t group) {
  fcntl(reader.get(), F_SETOWN, -group);
  fcntl(reader.get(), F_SETSIG, SIGKILL);
  fcntl(reader.get(), F_SETFL, O_ASYNC);
}

// When memory runs out the child has to go first: the death of a backend restarts the cluster.
void limit_memory(pid_t pid, uint64_t bytes) {
  char path[64];
  std::snprintf(path, sizeof path, "/proc/%d/oom_score_adj", pid);
  const UniqueFd score(open(path, O_WRONLY | O_CLOEXEC));
  [[maybe_unused]] const ssize_t written = write(score.get(), "1000", 4);

#ifdef __SANITIZE_ADDRESS__
  bytes = 0;  // The sanitizer's terabytes of shadow memory would count.
#endif
  rlimit limit{};
  if (bytes != 0 && getrlimit(RLIMIT_DATA, &limit) == 0 && bytes < limit.rlim_cur) {
    limit.rlim_cur = bytes;
    prlimit(pid, RLIMIT_DATA, &limit, nullptr);
  }
}

// A compiler writes beside the server's data, and one array with an initializer can fill a disk.
void limit_file_size(pid_t pid) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && largest_command_file < limit.rlim_cur) {
    limit.rlim_cur = largest_command_file;
    prlimit(pid, RLIMIT_FSIZE, &limit, nullptr);
  }
}

bool try_reap(pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; }

// Killed children that had not died in time. Never destroyed, since it may be used during exit.
std::vector<pid_t>& stragglers() {
  static auto* const pids = new std::vector<pid_t>;
  return *pids;
}

}  // namespace

std::string ExitStatus::describe() const {
  return signaled ? fmt::format("was terminated by signal {} ({})", code, strsignal(code))
                  : fmt::format("exited with status {}", code);
}

ChildProcess::ChildProcess(const Command& command, int output, const std::vector<int>& extra) {
  std::erase_if(stragglers(), try_reap);

  Pipe lifeline;
  std::vector<int> inherited{output, output};
  inherited.insert(inherited.end(), extra.begin(), extra.end());
  inherited.push_back(lifeline.reader.get());

  SpawnActions actions;
  actions.inherit_only(inherited);
  actions.change_directory(command.directory);
  const std::string& program = command.arguments.front();
  const int code =
      posix_spawn(&pid_, program.c_str(), actions.get(), SpawnAttributes().get(),
                  c_strings(command.arguments).data(), c_strings(command.environment).data());
  if (code != 0) {
    throw os_error(fmt::format("run \"{}\"", program), code);
  }
  kill_group_on_hangup(lifeline.reader, pid_);
  lifeline_ = std::move(lifeline.writer);
  limit_memory(pid_, command.memory_limit);
}

// The child is not reaped yet, so its number cannot have passed to another process.
void ChildProcess::kill() const {
  ::kill(-pid_, SIGKILL);
  ::kill(pid_, SIGKILL);
}

ChildProcess::~ChildProcess() {
  kill();
  const auto deadline = std::chrono::steady_clock::now() + longest_wait_for_death;
  for (auto pause = 50us; !try_reap(pid_); pause = std::min(pause * 2, 5000us)) {
    if (std::chrono::steady_clock::now() > deadline) {
      stragglers().push_back(pid_);
      return;
    }
    std::this_thread::sleep_for(pause);
  }
}

std::optional<ExitStatus> ChildProcess::exit_status() const {
  siginfo_t info{};
  if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
    throw os_error("wait for a child process");
  }
  if (info.si_pid == 0) {
    return std::nullopt;
  }
  return ExitStatus{.signaled = info.si_code != CLD_EXITED, .code = info.si_status};
}

std::optional<ExitStatus> ChildProcess::attend(
    const UniqueFd& output, Waiter& waiter, std::chrono::milliseconds timeout,
    const std::function<void(std::string_view)>& take) const {
  // Asked before the read, so that an empty pipe then means that everything has been read.
  const std::optional<ExitStatus> status = exit_status();
  char chunk[4096];
  const ssize_t count = read(output.get(), chunk, sizeof chunk);
  if (count > 0) {
    take({chunk, static_cast<size_t>(count)});
  } else if (status) {
    return status;
  } else if (count == 0) {
    waiter.wait(Waiter::no_descriptor, 1ms);
  } else {
    waiter.wait(output.get(), timeout);
  }
  return std::nullopt;
}

CommandResult run_command(const Command& command, Waiter& waiter) {
  Pipe pipe;
  set_nonblocking(pipe.reader);
  const ChildProcess child(command, pipe.writer.get());
  limit_file_size(child.pid());
  pipe.writer.reset();

  std::string output;
  const auto keep = [&output](std::string_view text) {
    output += text.substr(0, most_command_output - output.size());
  };
  for (;;) {
    waiter.check_for_interrupts();
    if (const std::optional<ExitStatus> status = child.attend(pipe.reader, waiter, 500ms, keep)) {
      return {*status, std::move(output)};
    }
  }
}

}  // namespace plcuda
