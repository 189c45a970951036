#include "compiler/target.hpp"

#include <charconv>

#include "base/machine.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "channel/worker_command.hpp"

namespace plcuda::compiler {
namespace {

constexpr int architecture_without_gpu = 90;

// Covers whatever can change the GPU that a number stands for.
std::string probe_key(const Toolkit& toolkit, int device_id) {
  Sha256 hash;
  hash.add(try_read_file("/proc/sys/kernel/random/boot_id").value_or(""))
      .add(environment_variable("CUDA_VISIBLE_DEVICES"))
      .add(environment_variable("CUDA_DEVICE_ORDER"))
      .add(toolkit.runtime().native())
      .add(std::to_string(device_id));
  for (const char* directory : {"/proc/driver/nvidia/gpus", "/dev"}) {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(directory, ignored)) {
      if (contains(entry.path().native(), "nvidia")) {
        hash.add(entry.path().native());
      }
    }
  }
  return hash.hex();
}

// The number on the last line: the driver may print before it.
int parse_architecture(std::string_view text) {
  text = trim(text);
  text.remove_prefix(text.rfind('\n') + 1);
  int architecture = architecture_without_gpu;
  std::from_chars(text.data(), text.data() + text.size(), architecture);
  return architecture;
}

}  // namespace

// Asking takes a process and a start of the driver, so the answer is cached. A failure is not.
int target_architecture(const Toolkit& toolkit, const SupportFiles& support, int device_id,
                        const DiskCache& cache, Waiter& waiter) {
  const std::string key = probe_key(toolkit, device_id);
  if (const std::optional<std::string> answer = cache.get(key)) {
    return parse_architecture(*answer);
  }
  const CommandResult probe = run_command(
      channel::worker_command(support.worker(), channel::WorkerMode::probe,
                              {.cuda_runtime = toolkit.runtime(), .device_id = device_id}),
      waiter);
  if (!probe.status.succeeded()) {
    return architecture_without_gpu;
  }
  const DiskCache::Lock lock = cache.lock(key, waiter);
  cache.put(key, probe.output);
  return parse_architecture(probe.output);
}

}  // namespace plcuda::compiler
