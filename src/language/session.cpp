#include "language/session.hpp"

#include "base/text.hpp"
#include "channel/caller.hpp"
#include "compiler/builder.hpp"
#include "compiler/toolkit.hpp"
#include "pg/descriptor_quota.hpp"
#include "pg/init_process.hpp"
#include "pg/latch_waiter.hpp"
#include "pg/messages.hpp"
#include "settings/device.hpp"
#include "settings/installation.hpp"
#include "settings/settings.hpp"
#include "supervisor/dispatcher_connection.hpp"

extern "C" {
#include <access/xact.h>
}

namespace plcuda::language::session {
namespace {

using settings::chosen_device_type;
using settings::support_files;

struct Workers {
  channel::Caller caller{supervisor::connect_to_dispatcher, pg::latch_waiter()};
  std::list<pg::DescriptorQuota> descriptors;
};

// Finding the toolkit takes longer than a call.
const std::string& runtime_for(channel::DeviceId device) {
  static const std::string for_cpu = support_files().cpu_runtime();
  static std::optional<std::pair<std::string, std::string>> home_and_runtime;
  if (channel::is_cpu(device)) {
    return for_cpu;
  }
  if (const std::string_view home = settings::cuda_home();
      !home_and_runtime || home_and_runtime->first != home) {
    home_and_runtime.emplace(home, compiler::Toolkit::locate(home).runtime());
  }
  return home_and_runtime->second;
}

}  // namespace

channel::ModuleImage build(const compiler::Program& program, Warnings warnings,
                           std::optional<channel::DeviceId> device) {
  pg::require_init_process();
  const pg::DescriptorQuota descriptors(pg::descriptors_for_a_child);
  const compiler::Builder builder(
      {.kind = program.kind,
       .device_type = chosen_device_type(),
       .device_id = device ? channel::number_of(*device) : settings::device_id().value_or(0),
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

channel::CallOptions call_options() {
  return {.worker = {},
          .policy = settings::policy(),
          .role = GetOuterUserId(),
          .statement = GetCurrentStatementStartTimestamp(),
          .function = {},
          .result = {},
          .managed_memory = settings::managed_memory(),
          .idle_timeout_ms = settings::idle_timeout_ms(),
          .device_memory_limit = settings::call_memory_bytes()};
}

void describe_worker(channel::dispatcher::WorkerKind& kind, channel::DeviceId device,
                     bool is_shared) {
  kind.is_shared = is_shared;
  kind.database = MyDatabaseId;
  settings::database_directory().copy(kind.database_directory.data(),
                                      kind.database_directory.size() - 1);
  kind.device = device;
  kind.host_memory_limit = settings::host_memory_bytes();
  runtime_for(device).copy(kind.runtime.data(), kind.runtime.size() - 1);
}

bool call(channel::Invocation& invocation) {
  // Never destroyed: when the process ends, the dispatcher takes back what it held.
  static auto* const workers = new Workers;
  constexpr size_t most_new_kinds = 2;
  while (workers->descriptors.size() < workers->caller.kinds_in_use() + most_new_kinds) {
    workers->descriptors.emplace_back(channel::Caller::descriptors_for_a_worker);
  }
  return workers->caller.call(invocation);
}

}  // namespace plcuda::language::session
