#include "base/machine.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>
#include <csignal>

#include <charconv>
#include <cstdlib>

#include "base/files.hpp"
#include "base/text.hpp"

namespace plcuda {
namespace {

// The least of the limits on a control group and on those above it.
uint64_t group_limit(const Path& mount, Path group, std::string_view limit_file) {
  uint64_t least = UINT64_MAX;
  for (;; group = group.parent_path()) {
    const std::string text = try_read_file(mount / group / limit_file).value_or("");
    uint64_t limit = UINT64_MAX;
    std::from_chars(text.data(), text.data() + text.size(), limit);
    least = std::min(least, limit);
    if (group.empty()) {
      return least;
    }
  }
}

}  // namespace

uint64_t usable_memory() {
  auto bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const std::string groups = try_read_file("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(groups, '\n')) {
    const Path group = Path(line.substr(line.rfind(':') + 1)).relative_path();
    if (line.starts_with("0::")) {
      bytes = std::min(bytes, group_limit("/sys/fs/cgroup", group, "memory.max"));
    } else if (contains(line, ":memory:")) {
      bytes = std::min(bytes, group_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
  }
  return bytes;
}

unsigned usable_cores() {
  cpu_set_t allowed;
  return static_cast<unsigned>(sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                   ? CPU_COUNT(&allowed)
                                   : sysconf(_SC_NPROCESSORS_ONLN));
}

namespace {

// The parent arms our lifeline only after starting us, and may have been killed in between.
void end_with_parent() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  pollfd lifeline{.fd = STDERR_FILENO, .events = 0, .revents = 0};
  while (fcntl(lifeline.fd + 1, F_GETFD) != -1) {
    ++lifeline.fd;  // It is the last that we inherit.
  }
  if (poll(&lifeline, 1, 0) > 0) {
    _exit(EXIT_FAILURE);
  }
}

}  // namespace

void prepare_service_process() {
  end_with_parent();
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(SIGPIPE, SIG_IGN);

  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

std::string_view environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string program_search_path() {
  const std::string_view inherited = environment_variable("PATH");
  return fmt::format("{}{}/usr/local/bin:/usr/bin:/bin", inherited, inherited.empty() ? "" : ":");
}

std::vector<std::string> inherited_environment() {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("LD_PRELOAD=")) {
      variables.emplace_back(*variable);
    }
  }
  return variables;
}

}  // namespace plcuda
