#include "language/session.hpp"

#include "base/text.hpp"
#include "channel/worker_command.hpp"
#include "compiler/builder.hpp"
#include "compiler/toolkit.hpp"
#include "pg/descriptor_quota.hpp"
#include "pg/latch_waiter.hpp"
#include "pg/messages.hpp"
#include "settings/device.hpp"
#include "settings/installation.hpp"
#include "settings/settings.hpp"

extern "C" {
#include <storage/ipc.h>
}

namespace plcuda::language::session {
namespace {

using compiler::DeviceType;
using settings::chosen_device_type;
using settings::support_files;

// The most that a worker or a build has open at once, which is while it starts a child.
constexpr int descriptors_for_a_child = 8;

class Worker {
 public:
  Worker() : client_(command(), pg::latch_waiter(), pg::notice) {}

  bool fits_settings() const {
    return device_type_ == chosen_device_type() && cuda_home_ == settings::cuda_home() &&
           device_id_ == settings::device_id() && memory_limit_ == settings::host_memory_bytes();
  }

  channel::WorkerClient& client() { return client_; }

 private:
  Command command() const {
    const channel::GpuChoice device =
        device_type_ == DeviceType::cpu
            ? channel::GpuChoice{support_files().cpu_runtime(), 0}
            : channel::GpuChoice{compiler::Toolkit::locate(cuda_home_).runtime(), device_id_};
    Command command = channel::worker_command(support_files().worker(), channel::WorkerMode::serve,
                                              device, settings::keeper_directory());
    command.memory_limit = memory_limit_;
    return command;
  }

  DeviceType device_type_ = chosen_device_type();
  std::string cuda_home_{settings::cuda_home()};
  int device_id_ = settings::device_id();
  uint64_t memory_limit_ = settings::host_memory_bytes();
  pg::DescriptorQuota descriptors_{descriptors_for_a_child};
  channel::WorkerClient client_;
};

std::unique_ptr<Worker> current_worker;

// Not before_shmem_exit, whose stack others expect to find as they left it.
void stop_worker_at_exit() {
  static bool registered = false;
  if (!registered) {
    pg::call(
        [] { on_shmem_exit([](int /*code*/, Datum /*unused*/) { current_worker.reset(); }, 0); });
    registered = true;
  }
}

}  // namespace

channel::ModuleImage build(const compiler::Program& program, Warnings warnings) {
  const pg::DescriptorQuota descriptors(descriptors_for_a_child);
  const compiler::Builder builder(
      {.device_type = chosen_device_type(),
       .device_id = settings::device_id(),
       .cuda_home = std::string(settings::cuda_home()),
       .support = support_files(),
       .own_files = {settings::include_path(), settings::library_path()},
       .debug = settings::debug()},
      {settings::cache_directory(), settings::cache_bytes()}, pg::latch_waiter());
  if (settings::debug()) {
    pg::notice(fmt::format("PL/CUDA source kept in \"{}\"", builder.keep_source(program).native()));
  }
  compiler::CompiledModule module = builder.build(program);
  if (warnings == Warnings::show) {
    for (const std::string_view warning : split(module.warnings, '\n')) {
      pg::report(WARNING, Error(sqlstate::warning, "{}", warning));
    }
  }
  return std::move(module.image);
}

channel::WorkerClient& worker() {
  if (!current_worker || !current_worker->fits_settings()) {
    stop_worker_at_exit();
    current_worker.reset();
    current_worker = std::make_unique<Worker>();
  }
  return current_worker->client();
}

}  // namespace plcuda::language::session
