#include "settings/device.hpp"

#include "pg/messages.hpp"
#include "settings/settings.hpp"

extern "C" {
#include <access/parallel.h>
}

namespace plcuda::settings {
namespace {

using compiler::DeviceType;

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

}  // namespace

DeviceType chosen_device_type() {
  if (device_type() != DeviceChoice::automatic) {
    return device_type() == DeviceChoice::cpu ? DeviceType::cpu : DeviceType::gpu;
  }
  static const bool has_gpu = compiler::has_nvidia_gpu();
  if (has_gpu) {
    return DeviceType::gpu;
  }
  announce_cpu_device();
  return DeviceType::cpu;
}

}  // namespace plcuda::settings
