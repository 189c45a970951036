// The background worker whose child is the keeper. It lets the keeper outlive the backend that
// needed it and end with the server, while the keeper's death is nothing to the postmaster.
#include <sys/file.h>
#include <sys/stat.h>

#include "base/child_process.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"
#include "channel/packet_socket.hpp"
#include "pg/background_worker.hpp"
#include "pg/guard.hpp"
#include "pg/latch_waiter.hpp"
#include "pg/messages.hpp"
#include "settings/installation.hpp"

extern "C" {
#include <postmaster/interrupt.h>
}

namespace plcuda::supervisor {
namespace {

using namespace std::chrono_literals;

// Empty if another supervisor has it.
UniqueFd claim(const Path& directory) {
  if (mkdir(directory.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    throw os_error("create the directory of the PL/CUDA keeper");
  }
  UniqueFd lock(
      open((directory / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!lock) {
    throw os_error("open the lock file of the PL/CUDA keeper");
  }
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) {
      throw os_error("lock the directory of the PL/CUDA keeper");
    }
    lock.reset();
  }
  return lock;
}

// Logs what the keeper prints, until it has ended or the server stops.
void watch(const ChildProcess& keeper, const UniqueFd& output) {
  while (ShutdownRequestPending == 0) {
    char text[1024];
    const ssize_t size = read(output.get(), text, sizeof text);
    if (size > 0) {
      pg::report(LOG, Error(sqlstate::success, "{}", trim({text, static_cast<size_t>(size)})));
    } else if (const std::optional<ExitStatus> status = keeper.exit_status()) {
      if (!status->succeeded()) {
        pg::report(LOG, Error(sqlstate::system_error, "PL/CUDA keeper {}", status->describe())
                            .detail("Images will be loaded again as they are needed."));
      }
      return;
    } else if (size == 0) {
      pg::latch_waiter().wait(Waiter::no_descriptor, 1ms);
    } else {
      pg::latch_waiter().wait(output.get(), 10s);
    }
  }
}

void supervise() {
  const Path directory = settings::keeper_directory();
  const UniqueFd lock = claim(directory);
  if (!lock) {
    return;
  }
  Pipe output;
  set_nonblocking(output.reader);
  const ChildProcess keeper({.arguments = {settings::support_files().keeper()},
                             .environment = inherited_environment(),
                             .directory = DataDir},
                            output.writer.get(), {channel::listen_in(directory).get()});
  output.writer.reset();
  watch(keeper, output.reader);
}

}  // namespace

extern "C" PGDLLEXPORT void plcuda_supervisor_main(Datum /*unused*/) {
  pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
  BackgroundWorkerUnblockSignals();
  pg::boundary(supervise);
}

}  // namespace plcuda::supervisor
