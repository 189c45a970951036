#include "worker/gpu.hpp"

#include <mutex>
#include <set>

#include "worker/gpu_waits.hpp"
#include "worker/per_lane.hpp"
#include "worker/running_call.hpp"

namespace plcuda::worker::gpu {
namespace {

int chosen_device = 0;
PerLane<bool> opened;  // CUDA has a current device for each thread.
std::mutex visited_mutex;
std::set<int> visited_devices;
std::atomic<bool> any_visited = false;

Error unavailable(std::string_view message) {
  return {sqlstate::object_not_in_prerequisite_state, "{}", message};
}

Error explain_missing_gpu(cuda::Status status) {
  int driver = 0;
  cuda::driver_version(&driver);
  if (driver == 0 || status == cuda::stub_library) {
    return unavailable("NVIDIA driver not found")
        .detail("This function needs a GPU, and libcuda.so.1 could not be loaded.")
        .hint(
            "Install the driver and choose the GPU with plcuda.device_id, or set "
            "plcuda.device_type to \"cpu\".");
  }
  if (status == cuda::insufficient_driver) {
    return unavailable("NVIDIA driver is too old for the CUDA toolkit")
        .detail("The driver supports CUDA {}.{}.", driver / 1000, driver % 1000 / 10)
        .hint("Upgrade the driver, or set plcuda.cuda_home to an older toolkit.");
  }
  return unavailable(status == cuda::no_device ? "no GPU found" : "could not start the GPU driver")
      .detail("CUDA reports: {}.", describe(status))
      .hint(
          "Check that nvidia-smi, run as the server's user, lists the GPU that plcuda.device_id "
          "names, and that CUDA_VISIBLE_DEVICES does not hide it.");
}

void require_device() {
  int count = 0;
  if (const cuda::Status status = cuda::device_count(&count); status != cuda::success) {
    throw explain_missing_gpu(status);
  }
  if (chosen_device >= count) {
    throw unavailable(fmt::format("GPU {} does not exist", chosen_device))
        .detail("The server can see {} GPU{}, numbered from 0.", count, count == 1 ? "" : "s")
        .hint("Change plcuda.device_id, or the option \"pinning\" of a store.");
  }
}

void check_opening(cuda::Status status) {
  if (status != cuda::success) {
    throw error(fmt::format("could not open GPU {}", chosen_device), status)
        .hint("See what else is using it, or choose another with plcuda.device_id.");
  }
}

}  // namespace

void choose(int device_id) { chosen_device = device_id; }
int device_id() { return chosen_device; }
bool is_open() { return *opened; }

int architecture() {
  require_device();
  int major = 0;
  int minor = 0;
  check_opening(cuda::device_attribute(&major, cuda::attribute_major, chosen_device));
  check_opening(cuda::device_attribute(&minor, cuda::attribute_minor, chosen_device));
  return major * 10 + minor;
}

void open() {
  require_device();
  check_opening(cuda::set_device(chosen_device));
  // Every long wait sleeps, in libraries too. gpu_waits.cpp keeps the short ones short.
  check_opening(cuda::set_device_flags(cuda::schedule_blocking_sync));
  *opened = true;
}

std::string describe(cuda::Status status) {
  return fmt::format("{} ({})", cuda::error_string(status), cuda::error_name(status));
}

Error error(std::string_view what, cuda::Status status) {
  SqlState state = sqlstate::external_routine_exception;
  if (status == cuda::memory_allocation) {
    state = sqlstate::out_of_memory;
  } else if (status == cuda::assertion) {
    state = sqlstate::assert_failure;
  }
  return {state, "{}: {}", what, describe(status)};
}

bool is_on_chosen_device() {
  int device = chosen_device;
  cuda::get_device(&device);
  if (device != chosen_device) {
    running_call::retire_worker();
    require_full_waits(true);
    const std::lock_guard lock(visited_mutex);
    visited_devices.insert({device, chosen_device});
    any_visited = true;
  }
  return device == chosen_device;
}

cuda::Status synchronize_visited_devices() {
  cuda::Status status = cuda::success;
  if (any_visited) {
    const std::lock_guard lock(visited_mutex);
    for (const int device : visited_devices) {
      if (status == cuda::success && (status = cuda::set_device(device)) == cuda::success) {
        status = cuda::device_synchronize();
      }
    }
  }
  return status;
}

PLCUDA_INTERCEPT(cuda::Status, cudaSetDevice, int device) {
  if (lanes::are_shared && device != chosen_device) {
    running_call::retire_worker();  // Which sends the call to a private one.
    running_call::fail(Error(sqlstate::feature_not_supported, "the shared worker has one GPU"));
  }
  const cuda::Status status = cuda::set_device(device);
  is_on_chosen_device();
  return status;
}

}  // namespace plcuda::worker::gpu
