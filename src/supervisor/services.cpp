#include "supervisor/services.hpp"

#include "channel/packet_socket.hpp"
#include "pg/background_worker.hpp"
#include "pg/descriptor_quota.hpp"
#include "pg/latch_waiter.hpp"
#include "settings/installation.hpp"

namespace plcuda::supervisor {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view see_the_log = "The server's log may say why.";

}  // namespace

const char* name_of(Service service) {
  return service == Service::keeper ? "keeper" : "dispatcher";
}

Path directory_of(Service service) {
  return service == Service::keeper ? settings::keeper_directory()
                                    : settings::dispatcher_directory();
}

UniqueFd connect_if_running(Service service) {
  const pg::DescriptorQuota while_connecting(2);
  return channel::connect_in(directory_of(service));
}

// Several backends may start a supervisor at once, or one while the last is still ending. Those
// that find the place taken exit, so a start that leads nowhere is tried again.
UniqueFd connect_or_start(Service service) {
  constexpr auto longest_pause = 2048ms;
  if (UniqueFd socket = connect_if_running(service)) {
    return socket;
  }
  settings::support_files();  // Refuses a connection that has outlived its version.
  BackgroundWorker supervisor = pg::describe_worker("plcuda supervisor", "plcuda_supervisor_main");
  supervisor.bgw_main_arg = Int32GetDatum(static_cast<int>(service));
  BackgroundWorkerHandle* handle = nullptr;
  bool had_slot = false;
  for (auto pause = 2ms; pause <= longest_pause; pause *= 2) {
    had_slot = pg::call([&] { return RegisterDynamicBackgroundWorker(&supervisor, &handle); });
    const auto give_up = std::chrono::steady_clock::now() + pause;
    pid_t pid = 0;
    while (std::chrono::steady_clock::now() < give_up ||
           (had_slot && GetBackgroundWorkerPid(handle, &pid) != BGWH_STOPPED)) {
      pg::latch_waiter().wait(Waiter::no_descriptor, 2ms);
      if (UniqueFd socket = connect_if_running(service)) {
        return socket;
      }
      settings::support_files();  // After an upgrade just now, the supervisor is not ours.
    }
  }
  if (!had_slot) {
    throw Error(sqlstate::insufficient_resources, "could not start the PL/CUDA supervisor")
        .detail("Every slot for a background worker is taken.")
        .hint("Raise max_worker_processes.");
  }
  throw Error(sqlstate::system_error, "could not start the PL/CUDA {}", name_of(service))
      .hint("{}", see_the_log);
}

Error keeps_ending(Service service) {
  return Error(sqlstate::system_error, "the PL/CUDA {} ended each time that it was needed",
               name_of(service))
      .hint("{}", see_the_log);
}

}  // namespace plcuda::supervisor
