#include "language/session.hpp"

#include "base/text.hpp"
#include "channel/worker_command.hpp"
#include "compiler/builder.hpp"
#include "compiler/toolkit.hpp"
#include "language/settings.hpp"
#include "pg/descriptor_quota.hpp"
#include "pg/latch_waiter.hpp"
#include "pg/messages.hpp"

extern "C" {
#include <access/parallel.h>
#include <storage/ipc.h>
}

namespace plcuda::language::session {
namespace {

using compiler::DeviceType;

// The most that a worker or a build has open at once, which is while it starts a child.
constexpr int descriptors_for_a_child = 8;

compiler::SupportFiles support_files() { return {Path(pkglib_path) / "plcuda"}; }

// Base backups skip whatever starts with "pgsql_tmp", and a restart clears only that exact name.
Path cache_directory() { return Path(DataDir) / "pgsql_tmp_plcuda"; }

// A parallel worker is part of a connection that speaks for itself.
void announce_cpu_device() {
  static bool announced = false;
  if (std::exchange(announced, true)) {
    return;
  }
  const Error message =
      Error(sqlstate::success, "no NVIDIA GPU found: PL/CUDA functions run on the CPU device")
          .hint(R"(Set plcuda.device_type to "cpu" to silence this, or to "gpu" to forbid it.)");
  pg::report(LOG_SERVER_ONLY, message);
  if (!IsParallelWorker()) {
    pg::report(NOTICE, message);
  }
}

DeviceType device_type() {
  if (settings::device_type() != settings::DeviceChoice::automatic) {
    return settings::device_type() == settings::DeviceChoice::cpu ? DeviceType::cpu
                                                                  : DeviceType::gpu;
  }
  static const bool has_gpu = compiler::has_nvidia_gpu();
  if (has_gpu) {
    return DeviceType::gpu;
  }
  announce_cpu_device();
  return DeviceType::cpu;
}

class Worker {
 public:
  Worker() : client_(command(), pg::latch_waiter(), pg::notice) {}

  bool fits_settings() const {
    return device_type_ == device_type() && cuda_home_ == settings::cuda_home() &&
           device_id_ == settings::device_id() && memory_limit_ == settings::host_memory_bytes();
  }

  channel::WorkerClient& client() { return client_; }

 private:
  Command command() const {
    const channel::GpuChoice device =
        device_type_ == DeviceType::cpu
            ? channel::GpuChoice{support_files().cpu_runtime(), 0}
            : channel::GpuChoice{compiler::Toolkit::locate(cuda_home_).runtime(), device_id_};
    Command command =
        channel::worker_command(support_files().worker(), channel::WorkerMode::serve, device);
    command.memory_limit = memory_limit_;
    return command;
  }

  DeviceType device_type_ = device_type();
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
  const compiler::Builder builder({.device_type = device_type(),
                                   .device_id = settings::device_id(),
                                   .cuda_home = std::string(settings::cuda_home()),
                                   .support = support_files(),
                                   .debug = settings::debug()},
                                  {cache_directory(), settings::cache_bytes()}, pg::latch_waiter());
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
