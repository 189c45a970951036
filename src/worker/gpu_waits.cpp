// The context is set to sleep in its waits, and being woken takes longer than a small kernel. So
// the common waits poll first, and reach the driver's wait only when the work is done or is long.
#include "worker/gpu_waits.hpp"

#include <chrono>
#include <cstring>
#include <mutex>

#include "worker/typed/arrays.hpp"

namespace plcuda::worker::gpu {
namespace {

// Past this, the tens of microseconds that waking takes no longer matter.
constexpr std::chrono::milliseconds polling_time{2};

std::atomic<bool> full_waits = true;
std::atomic<bool> work_queued = false;

// True if the work has finished without error.
bool poll(const cuda::Function<cuda::Handle>& query, cuda::Handle handle) {
  cuda::Status status = query(handle);
  if (status == cuda::not_ready) {
    const auto deadline = std::chrono::steady_clock::now() + polling_time;
    do {
      status = query(handle);
    } while (status == cuda::not_ready && std::chrono::steady_clock::now() < deadline);
  }
  return status == cuda::success;
}

bool polling_suffices(cuda::Handle stream) {
  if (!cuda::is_own_stream(stream) || full_waits.load(std::memory_order_relaxed)) {
    poll(cuda::stream_query, stream);
    return false;
  }
  if (work_queued.load(std::memory_order_relaxed) && !poll(cuda::stream_query, stream)) {
    return false;
  }
  work_queued.store(false, std::memory_order_relaxed);
  return true;
}

constexpr size_t staging_size = size_t{64} << 10;
std::mutex staging_mutex;

void* staging_buffer() {
  static void* const buffer = [] {
    void* pinned = nullptr;
    const cuda::Status status =
        cuda::host_malloc(&pinned, staging_size, cuda::host_portable_and_mapped);
    return status == cuda::success ? pinned : nullptr;
  }();
  return buffer;
}

}  // namespace

void require_full_waits(bool required) { full_waits.store(required, std::memory_order_relaxed); }

bool uses_other_streams() { return full_waits.load(std::memory_order_relaxed); }

void note_queued_work() { work_queued.store(true, std::memory_order_relaxed); }

cuda::Status synchronize() {
  return polling_suffices(nullptr) ? cuda::success : cuda::device_synchronize();
}

cuda::Status synchronize_stream(cuda::Handle stream) {
  return polling_suffices(stream) ? cuda::success : cuda::stream_synchronize(stream);
}

// Fetching a small result is the usual way to wait for a kernel. Through pinned memory the copy is
// asynchronous, so the wait is ours.
cuda::Status copy_to_host(void* target, const void* source, size_t size) {
  note_queued_work();
  if (size <= staging_size && target != nullptr) {
    const std::unique_lock lock(staging_mutex, std::try_to_lock);
    if (void* const staging = lock ? staging_buffer() : nullptr) {
      cuda::Status status =
          cuda::memcpy_async(staging, source, size, cuda::copy_device_to_host, nullptr);
      if (status == cuda::success) {
        status = synchronize_stream(nullptr);
      }
      if (status == cuda::success) {
        std::memcpy(target, staging, size);
      }
      return status;
    }
  }
  return cuda::memcpy_sync(target, source, size, cuda::copy_device_to_host);
}

PLCUDA_INTERCEPT(cuda::Status, cudaDeviceSynchronize) { return synchronize(); }

PLCUDA_INTERCEPT(cuda::Status, cudaStreamSynchronize_ptsz, cuda::Handle stream) {
  return synchronize_stream(stream);
}

PLCUDA_INTERCEPT(cuda::Status, cudaEventSynchronize, cuda::Handle event) {
  poll(cuda::event_query, event);
  return PLCUDA_ORIGINAL(cudaEventSynchronize)(event);
}

PLCUDA_INTERCEPT(cuda::Status, cudaMemcpy_ptds, void* target, const void* source, size_t size,
                 int kind) {
  typed::arrays::return_to_device();
  note_queued_work();
  return kind == cuda::copy_device_to_host ? copy_to_host(target, source, size)
                                           : cuda::memcpy_sync(target, source, size, kind);
}

PLCUDA_INTERCEPT(cuda::Status, cudaMemset_ptds, void* target, int value, size_t size) {
  typed::arrays::return_to_device();
  note_queued_work();
  return PLCUDA_ORIGINAL(cudaMemset_ptds)(target, value, size);
}

}  // namespace plcuda::worker::gpu
