// The context is set to sleep in its waits, and being woken takes longer than a small kernel. So
// the common waits poll first, and reach the driver's wait only when the work is done or is long.
#include "worker/gpu_waits.hpp"

#include <sched.h>

#include <chrono>
#include <cstring>
#include <mutex>
#include <optional>
#include <set>

#include "worker/per_lane.hpp"
#include "worker/typed/arrays.hpp"

namespace plcuda::worker::gpu {
namespace {

// Past this, waking no longer matters, though in a virtual machine it can take 0.4 ms.
constexpr std::chrono::milliseconds polling_time{4};

struct State {
  std::atomic<bool> full_waits = true;
  std::atomic<bool> work_queued = false;
  std::mutex staging_mutex;
  std::optional<void*> staging;

  // For the shared worker.
  bool device_waits = false;
  std::set<cuda::Handle> streams;
};

PerLane<State> lane;

// True if the work has finished without error.
bool poll(const cuda::Function<cuda::Handle>& query, cuda::Handle handle) {
  cuda::Status status = query(handle);
  if (status == cuda::not_ready) {
    const auto deadline = std::chrono::steady_clock::now() + polling_time;
    do {
      if (lanes::are_shared) {
        sched_yield();  // There may be more lanes than cores.
      }
      status = query(handle);
    } while (status == cuda::not_ready && std::chrono::steady_clock::now() < deadline);
  }
  return status == cuda::success;
}

bool polling_suffices(cuda::Handle stream) {
  if (!cuda::is_own_stream(stream) || lane->full_waits.load(std::memory_order_relaxed)) {
    poll(cuda::stream_query, stream);
    return false;
  }
  if (lane->work_queued.load(std::memory_order_relaxed) && !poll(cuda::stream_query, stream)) {
    return false;
  }
  lane->work_queued.store(false, std::memory_order_relaxed);
  return true;
}

constexpr size_t staging_size = size_t{64} << 10;

void* staging_buffer() {
  if (!lane->staging) {
    void* pinned = nullptr;
    const cuda::Status status =
        cuda::host_malloc(&pinned, staging_size, cuda::host_portable_and_mapped);
    lane->staging = status == cuda::success ? pinned : nullptr;
  }
  return *lane->staging;
}

cuda::Status synchronize_own_streams() {
  cuda::Status status = cuda::stream_synchronize(nullptr);
  for (cuda::Handle stream : lane->streams) {
    status = status == cuda::success ? synchronize_stream(stream) : status;
  }
  return status;
}

}  // namespace

void require_full_waits(bool required) {
  lane->full_waits.store(required, std::memory_order_relaxed);
}

bool uses_other_streams() { return lane->full_waits.load(std::memory_order_relaxed); }

void require_device_waits(bool required) { lane->device_waits = required; }

void note_other_stream(cuda::Handle stream) {
  require_full_waits(true);
  if (lanes::are_shared) {
    lane->streams.insert(stream);
  }
}

void finish_stream(cuda::Handle stream) {
  if (lanes::are_shared && lane->streams.erase(stream) != 0) {
    synchronize_stream(stream);
  }
}

void forget_streams() { lane->streams.clear(); }

void note_queued_work() { lane->work_queued.store(true, std::memory_order_relaxed); }

cuda::Status synchronize() {
  if (polling_suffices(nullptr)) {
    return cuda::success;
  }
  return lanes::are_shared && !lane->device_waits ? synchronize_own_streams()
                                                  : cuda::device_synchronize();
}

cuda::Status synchronize_stream(cuda::Handle stream) {
  return polling_suffices(stream) ? cuda::success : cuda::stream_synchronize(stream);
}

// Fetching a small result is the usual way to wait for a kernel. Through pinned memory the copy is
// asynchronous, so the wait is ours.
cuda::Status copy_to_host(void* target, const void* source, size_t size) {
  note_queued_work();
  if (size <= staging_size && target != nullptr) {
    const std::unique_lock lock(lane->staging_mutex, std::try_to_lock);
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
