// The background worker whose child is the keeper or the dispatcher. It lets that outlive the
// backend that needed it and end with the server, while its death is nothing to the postmaster.
#include <csignal>

#include "base/build_id.hpp"
#include "base/child_process.hpp"
#include "base/machine.hpp"
#include "base/process_locks.hpp"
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

constexpr auto longest_wait_for_end = 5s;

// The locks are all that supervisors of different versions agree on: each version has one of its
// own, and 0 is for the one that is in charge.
constexpr uint32_t lock_of_service = 0;
uint32_t lock_of_version() { return 1 + std::stoul(std::string(build_id, 7), nullptr, 16); }

// False if a supervisor of this version is there already. One of another is told to end.
bool claim(const ProcessLocks& locks) {
  if (!locks.try_take(lock_of_version())) {
    return false;
  }
  while (!locks.try_take(lock_of_service)) {
    if (ShutdownRequestPending != 0) {
      return false;
    }
    settings::support_files();  // Only the installed version may take over.
    if (const std::optional<pid_t> outdated = locks.holder(lock_of_service)) {
      kill(*outdated, SIGTERM);
    }
    pg::latch_waiter().wait(Waiter::no_descriptor, 10ms);
  }
  return true;
}

void remove_files_of_other_versions(const Path& directory) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(directory, ignored)) {
    if (const std::string name = entry.path().filename();
        contains(name, "-") && !name.ends_with(build_id)) {
      std::filesystem::remove(entry.path(), ignored);
    }
  }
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

  // True after a reload, and false once it has ended or the server stops.
  bool watch() {
    while (ShutdownRequestPending == 0 && !has_ended_) {
      if (std::exchange(ConfigReloadPending, 0) != 0) {
        pg::call([] { ProcessConfigFile(PGC_SIGHUP); });
        return true;
      }
      await_news(10s);
    }
    return false;
  }

  // Any signal cuts a wait short, and the postmaster sends SIGTERM twice.
  void give_time_to_end() {
    const auto deadline = std::chrono::steady_clock::now() + longest_wait_for_end;
    while (!has_ended_ && std::chrono::steady_clock::now() < deadline) {
      await_news(100ms);
    }
    if (!has_ended_) {
      pg::report(LOG, Error(sqlstate::system_error, "PL/CUDA {} did not end within {} seconds",
                            name_of(service_), longest_wait_for_end.count())
                          .detail("It is killed."));
    }
  }

 private:
  // Logs what it has printed, or else that it has ended, or else waits.
  void await_news(std::chrono::milliseconds timeout) {
    const auto log_text = [](std::string_view text) {
      pg::report(LOG, Error(sqlstate::success, "{}", trim(text)));
    };
    if (const std::optional<ExitStatus> status =
            process_->attend(output_.reader, pg::latch_waiter(), timeout, log_text)) {
      has_ended_ = true;
      report_end(*status);
    }
  }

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
  bool has_ended_ = false;
};

void supervise_keeper() {
  if (settings::is_enabled()) {
    Child keeper(Service::keeper, {settings::support_files().keeper()});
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
  Child dispatcher(Service::dispatcher,
                   {support.dispatcher(), support.worker(), settings::keeper_directory(),
                    settings::dispatcher_directory() / fmt::format("statistics-{}", build_id)},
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
    const ProcessLocks locks(directory_of(service) / "lock");
    if (claim(locks)) {
      remove_files_of_other_versions(directory_of(service));
      service == Service::keeper ? supervise_keeper() : supervise_dispatcher();
    }
  });
}

}  // namespace plcuda::supervisor
