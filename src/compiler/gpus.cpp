#include "compiler/gpus.hpp"

#include <charconv>

#include "base/machine.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "channel/worker_command.hpp"

namespace plcuda::compiler {
namespace {

constexpr int architecture_without_gpu = 90;

// "580.65.06", or nothing.
std::string kernel_module_version() {
  const std::string text = try_read_file("/proc/driver/nvidia/version").value_or("");
  for (const std::string_view word : split(text, ' ')) {
    if (!word.empty() && is_digit(word[0]) && contains(word, ".")) {
      return std::string(word);
    }
  }
  return "";
}

// Covers whatever can change the GPU that a number stands for.
std::string probe_key(const Command& command) {
  Sha256 hash;
  hash.add(try_read_file("/proc/sys/kernel/random/boot_id").value_or(""))
      .add(environment_variable("CUDA_VISIBLE_DEVICES"))
      .add(environment_variable("CUDA_DEVICE_ORDER"))
      .add(kernel_module_version());
  for (const std::string& argument : command.arguments) {
    hash.add(argument);
  }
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

CommandResult probe(const Command& command, const DiskCache& cache, Waiter& waiter) {
  const std::string key = probe_key(command);
  if (std::optional<std::string> answer = cache.get(key)) {
    return {{}, std::move(*answer)};
  }
  CommandResult result = run_command(command, waiter);
  if (result.status.succeeded()) {
    const DiskCache::Lock lock = cache.lock(key, waiter);
    cache.put(key, result.output);
  }
  return result;
}

}  // namespace

int target_architecture(const Toolkit& toolkit, const SupportFiles& support, int device_id,
                        const DiskCache& cache, Waiter& waiter) {
  const CommandResult result =
      probe(channel::worker_command(support.worker(), channel::WorkerMode::probe,
                                    {.cuda_runtime = toolkit.runtime(), .device_id = device_id}),
            cache, waiter);
  return result.status.succeeded() ? parse_architecture(result.output) : architecture_without_gpu;
}

std::vector<Gpu> list_gpus(const SupportFiles& support, const DiskCache& cache, Waiter& waiter) {
  const CommandResult result = probe(
      channel::worker_command(support.worker(), channel::WorkerMode::list, {}), cache, waiter);
  const std::string module = kernel_module_version();
  std::vector<Gpu> gpus;
  for (const std::string_view line : split(result.output, '\n')) {
    const std::vector<std::string_view> fields = split(line, '\t');
    if (fields.size() == 7 && fields[0] == "gpu") {
      gpus.push_back(
          {.name = std::string(fields[1]),
           .memory_bytes = std::stoull(std::string(fields[2])),
           .compute_capability = std::string(fields[3]),
           .driver = fmt::format("{}{}CUDA {}", module, module.empty() ? "" : ", for ", fields[4]),
           .has_peer_access = fields[5] == "1",
           .has_rdma = fields[6] == "1"});
    }
  }
  if (!result.status.succeeded() || gpus.empty()) {
    throw Error(sqlstate::object_not_in_prerequisite_state, "the NVIDIA driver shows no GPU")
        .detail("{}", trim(result.output))
        .hint(
            "Check that nvidia-smi, run as the server's user, lists one, and that "
            "CUDA_VISIBLE_DEVICES does not hide it.");
  }
  return gpus;
}

// WSL has one file for all its GPUs.
bool may_have_several_gpus() {
  int count = 0;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/dev", ignored)) {
    const std::string name = entry.path().filename();
    constexpr std::string_view stem = "nvidia";
    count += name == "dxg" ? 2 : name.starts_with(stem) && is_digit(name[stem.size()]) ? 1 : 0;
  }
  return count > 1;
}

}  // namespace plcuda::compiler
