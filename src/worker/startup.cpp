#include "worker/startup.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdio>

#include "channel/worker_command.hpp"
#include "worker/crashes.hpp"
#include "worker/cuda_api.hpp"
#include "worker/gpu.hpp"
#include "worker/gpu_list.hpp"
#include "worker/images.hpp"
#include "worker/lane.hpp"
#include "worker/shared_worker.hpp"

namespace plcuda::worker {
namespace {

// Anything but 1, which stands for a NULL result.
constexpr int internal_failure_status = 70;

void prepare_process() {
  // If the dispatcher died before this, its lifeline has killed us or our channel is at its end.
  prctl(PR_SET_PDEATHSIG, SIGKILL);

  // Dumping a CUDA process takes seconds and gigabytes, for what is an ordinary error here.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);

  // What a function prints must survive its crash, and keep its order with stderr.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
}

void serve_alone() {
  // The output is a copy of stdout, which a function might close.
  channel::ChannelFiles files{UniqueFd(channel::memory_fd), UniqueFd(channel::doorbell_fd),
                              UniqueFd(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0))};
  fcntl(channel::doorbell_fd, F_SETFD, FD_CLOEXEC);
  fcntl(channel::memory_fd, F_SETFD, FD_CLOEXEC);
  // Never destroyed: see below.
  static auto* const commons = new Commons;
  static auto* const lane = new Lane(std::move(files), *commons);
  lane->run();
}

int run(const channel::WorkerArguments& arguments) {
  using channel::WorkerMode;
  prepare_process();
  if (arguments.mode == WorkerMode::list) {
    print_gpu_list();
    return 0;
  }
  cuda::load_runtime(arguments.gpu.cuda_runtime);
  gpu::choose(arguments.gpu.device_id);
  images::find_keeper_in(arguments.keeper_directory);
  if (arguments.mode == WorkerMode::probe) {
    std::printf("\n%d\n", gpu::architecture());
    return 0;
  }
  crashes::install_handlers();
  if (arguments.mode == WorkerMode::shared) {
    serve_shared();
  } else {
    serve_alone();
  }
  return 0;
}

}  // namespace
}  // namespace plcuda::worker

int plcuda_worker_main(int argc, char** argv) {
  int status = plcuda::worker::internal_failure_status;
  try {
    status = plcuda::worker::run(plcuda::channel::WorkerArguments::parse({argv, argv + argc}));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plcuda-worker: %s\n", error.what());
  }
  // No destructors: a function's could hang, and the kernel frees everything.
  _exit(status);
}
