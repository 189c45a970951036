#include "channel/worker_command.hpp"

#include <algorithm>

#include "base/build_id.hpp"
#include "base/error.hpp"
#include "base/machine.hpp"

namespace plcuda::channel {
namespace {

constexpr std::array mode_names{"private", "shared", "probe", "list"};

}  // namespace

Command worker_command(const Path& program, WorkerMode mode, const GpuChoice& gpu,
                       const Path& keeper_directory) {
  return {
      .arguments = {program, build_id, mode_names.at(static_cast<size_t>(mode)), gpu.cuda_runtime,
                    std::to_string(gpu.device_id), keeper_directory},
      .environment = inherited_environment(),
  };
}

WorkerArguments WorkerArguments::parse(const std::vector<std::string>& arguments) {
  const auto* const mode = arguments.size() == 6
                               ? std::find(mode_names.begin(), mode_names.end(), arguments[2])
                               : mode_names.end();
  if (mode == mode_names.end() || arguments[1] != build_id) {
    throw Error(sqlstate::system_error,
                "this program is started by the plcuda library of its own version; after an "
                "upgrade, reconnect");
  }
  return {.mode = static_cast<WorkerMode>(mode - mode_names.begin()),
          .gpu = {.cuda_runtime = arguments[3], .device_id = std::stoi(arguments[4])},
          .keeper_directory = arguments[5]};
}

}  // namespace plcuda::channel
