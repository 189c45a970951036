#include "settings/device.hpp"

#include "pg/descriptor_quota.hpp"
#include "pg/latch_waiter.hpp"
#include "pg/messages.hpp"
#include "settings/installation.hpp"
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

// If the driver does not start, a worker will say why.
int count_gpus() {
  static int count = 0;
  if (count == 0) {
    try {
      count = compiler::may_have_several_gpus() ? static_cast<int>(gpus().size()) : 1;
    } catch (const Error&) {
      return 1;
    }
  }
  return count;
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

channel::DeviceRange devices() {
  const bool are_cpus = chosen_device_type() == DeviceType::cpu;
  return {are_cpus, are_cpus ? cpu_devices() : count_gpus()};
}

std::optional<channel::DeviceId> numbered_device(int number) {
  if (chosen_device_type() == DeviceType::gpu) {
    return number;
  }
  if (cpu_devices() == 1) {
    return std::nullopt;
  }
  if (number >= cpu_devices()) {
    throw Error(sqlstate::object_not_in_prerequisite_state, "CPU device {} does not exist", number)
        .detail("There are {}, numbered from 0.", cpu_devices())
        .hint("Change plcuda.cpu_devices, plcuda.device_id, or the option \"pinning\" of a store.");
  }
  return channel::cpu_device(number);
}

std::optional<channel::DeviceId> fixed_device() {
  if (const std::optional<int> number = device_id()) {
    return numbered_device(*number).value_or(channel::cpu_device(0));
  }
  const channel::DeviceRange range = devices();
  return range.count == 1 ? std::optional(range.at(0)) : std::nullopt;
}

std::vector<compiler::Gpu> gpus() {
  require_enabled();
  const pg::DescriptorQuota descriptors(pg::descriptors_for_a_child);
  return compiler::list_gpus(support_files(), {cache_directory(), cache_bytes()},
                             pg::latch_waiter());
}

}  // namespace plcuda::settings
