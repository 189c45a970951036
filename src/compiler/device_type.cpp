#include "compiler/device_type.hpp"

#include "base/text.hpp"

namespace plcuda::compiler {
namespace {

namespace fs = std::filesystem;

// NVIDIA makes bridges and sound devices as well. Class 3 is the display controllers.
bool is_nvidia_gpu(const Path& pci_device) {
  return try_read_file(pci_device / "vendor").value_or("").starts_with("0x10de") &&
         try_read_file(pci_device / "class").value_or("").starts_with("0x03");
}

}  // namespace

bool has_nvidia_gpu(const Path& root) {
  std::error_code ignored;
  // A sandbox may show no bus, and WSL's and Jetson's GPUs are on none.
  for (const char* sign : {"proc/driver/nvidia", "dev/nvidiactl", "usr/lib/wsl/lib/libcuda.so.1",
                           "dev/nvgpu", "dev/nvhost-gpu"}) {
    if (fs::exists(root / sign, ignored)) {
      return true;
    }
  }
  const fs::directory_iterator devices(root / "sys/bus/pci/devices", ignored);
  return std::any_of(fs::begin(devices), fs::end(devices),
                     [](const fs::directory_entry& device) { return is_nvidia_gpu(device); });
}

}  // namespace plcuda::compiler
