// The worker's command line: plcuda-worker BUILD_ID MODE CUDA_RUNTIME DEVICE KEEPER_DIRECTORY
#pragma once

#include "base/child_process.hpp"

namespace plcuda::channel {

// `probe` prints the GPU's compute capability and exits. `list` prints a line for each GPU.
enum class WorkerMode { alone, shared, probe, list };

struct GpuChoice {
  Path cuda_runtime;
  int device_id;
};

Command worker_command(const Path& program, WorkerMode mode, const GpuChoice& gpu,
                       const Path& keeper_directory = {});

struct WorkerArguments {
  // Throws unless the arguments come from worker_command() in this same version.
  static WorkerArguments parse(const std::vector<std::string>& arguments);

  WorkerMode mode;
  GpuChoice gpu;
  Path keeper_directory;
};

}  // namespace plcuda::channel
