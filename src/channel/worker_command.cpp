#include "channel/worker_command.hpp"

#include "base/machine.hpp"
#include "channel/protocol.hpp"

namespace plcuda::channel {

Command worker_command(const Path& program, WorkerMode mode, const GpuChoice& gpu,
                       const Path& keeper_directory) {
  return {
      .arguments = {program, std::to_string(protocol_version),
                    mode == WorkerMode::probe ? "probe" : "serve", gpu.cuda_runtime,
                    std::to_string(gpu.device_id), keeper_directory},
      .environment = inherited_environment(),
  };
}

WorkerArguments WorkerArguments::parse(const std::vector<std::string>& arguments) {
  if (arguments.size() != 6 || arguments[1] != std::to_string(protocol_version)) {
    throw Error(sqlstate::system_error,
                "this program is started by the plcuda library of its own version; after an "
                "upgrade, reconnect");
  }
  return {.mode = arguments[2] == "probe" ? WorkerMode::probe : WorkerMode::serve,
          .gpu = {.cuda_runtime = arguments[3], .device_id = std::stoi(arguments[4])},
          .keeper_directory = arguments[5]};
}

}  // namespace plcuda::channel
