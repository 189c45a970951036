// The background worker whose child is the keeper or the dispatcher. It lets that outlive the
// backend that needed it and end with the server, while its death is nothing to the postmaster.
#include <sys/file.h>
#include <sys/stat.h>

#include "base/child_process.hpp"
#include "base/machine.hpp"
#include "base/plain_waiter.hpp"
#include "base/text.hpp"
#include "channel/packet_socket.hpp"
#include "pg/background_worker.hpp"
#include "pg/guard.hpp"
#include "pg/latch_waiter.hpp"
#include "pg/messages.hpp"
#include "settings/installation.hpp"
#include "settings/settings.hpp"
#include "supervisor/services.hpp"

extern "C" {
#include <postmaster/interrupt.h>
#include <utils/guc.h>
}

namespace plcuda::supervisor {
namespace {

using namespace std::chrono_literals;

// Empty if another supervisor has it.
UniqueFd claim(const Path& directory) {
  if (mkdir(directory.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    throw os_error(fmt::format("create directory \"{}\"", directory.native()));
  }
  const Path path = directory / "lock";
  UniqueFd lock(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!lock || flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) {
      throw os_error(fmt::format("lock \"{}\"", path.native()));
    }
    lock.reset();
  }
  return lock;
}

class Child {
 public:
  Child(Service service, std::vector<std::string> arguments, int control = -1) : service_(service) {
    const UniqueFd listener = channel::listen_in(directory_of(service));
    std::vector<int> inherited{listener.get(), control};
    std::erase(inherited, -1);
    set_nonblocking(output_.reader);
    process_.emplace(Command{.arguments = std::move(arguments),
                             .environment = inherited_environment(),
                             .directory = DataDir},
                     output_.writer.get(), inherited);
    output_.writer.reset();
  }

  // Logs what it prints. True after a reload, and false once it has ended or the server stops.
  bool watch() const {
    while (ShutdownRequestPending == 0) {
      if (std::exchange(ConfigReloadPending, 0) != 0) {
        pg::call([] { ProcessConfigFile(PGC_SIGHUP); });
        return true;
      }
      char text[1024];
      const ssize_t size = read(output_.reader.get(), text, sizeof text);
      if (size > 0) {
        pg::report(LOG, Error(sqlstate::success, "{}", trim({text, static_cast<size_t>(size)})));
      } else if (const std::optional<ExitStatus> status = process_->exit_status()) {
        report_end(*status);
        break;
      } else if (size == 0) {
        pg::latch_waiter().wait(Waiter::no_descriptor, 1ms);
      } else {
        pg::latch_waiter().wait(output_.reader.get(), 10s);
      }
    }
    return false;
  }

  void give_time_to_end() const { PlainWaiter().wait(output_.reader.get(), 1s); }

 private:
  void report_end(ExitStatus status) const {
    if (!status.succeeded()) {
      pg::report(
          LOG, Error(sqlstate::system_error, "PL/CUDA {} {}", name_of(service_), status.describe())
                   .detail("{} again as they are needed.", service_ == Service::keeper
                                                               ? "Images will be loaded"
                                                               : "Workers will be started"));
    }
  }

  Service service_;
  Pipe output_;
  std::optional<ChildProcess> process_;
};

void supervise_keeper() {
  if (settings::is_enabled()) {
    const Child keeper(Service::keeper, {settings::support_files().keeper()});
    while (keeper.watch() && settings::is_enabled()) {
    }
  }
}

// It uses no GPU, so it runs while plcuda is disabled too, and turns callers away.
void supervise_dispatcher() {
  using channel::dispatcher::Request;
  auto [control, for_child] = channel::connected_pair();
  const auto send_policy = [&socket = control] {
    channel::send_packet(
        socket, bytes_of(Request{.kind = Request::Kind::notify, .policy = settings::policy()}));
  };
  send_policy();
  const compiler::SupportFiles support = settings::support_files();
  const Child dispatcher(
      Service::dispatcher,
      {support.dispatcher(), support.worker(), settings::keeper_directory(),
       settings::dispatcher_directory() / fmt::format("statistics-{}", channel::protocol_version)},
      for_child.get());
  for_child.reset();
  while (dispatcher.watch()) {
    send_policy();
  }
  control.reset();
  dispatcher.give_time_to_end();
}

}  // namespace

extern "C" PGDLLEXPORT void plcuda_supervisor_main(Datum argument) {
  pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
  pqsignal(SIGHUP, SignalHandlerForConfigReload);
  BackgroundWorkerUnblockSignals();
  pg::boundary([service = static_cast<Service>(DatumGetInt32(argument))] {
    if (const UniqueFd lock = claim(directory_of(service))) {
      service == Service::keeper ? supervise_keeper() : supervise_dispatcher();
    }
  });
}

}  // namespace plcuda::supervisor
