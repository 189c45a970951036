#include "worker/gpu_memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "worker/block_pool.hpp"
#include "worker/cpu_device.hpp"
#include "worker/device_budget.hpp"
#include "worker/gpu.hpp"
#include "worker/gpu_waits.hpp"
#include "worker/handles.hpp"
#include "worker/per_lane.hpp"
#include "worker/running_call.hpp"
#include "worker/typed/arrays.hpp"

namespace plcuda::worker::gpu_memory {
namespace {

constexpr size_t spare_limit = size_t{256} << 20;

void* allocate_device(size_t size);
void* allocate_pinned(size_t size);
void* allocate_real_managed(size_t size);
void release_device(void* block) { cuda::device_free(block); }
void release_pinned(void* block) { cuda::host_free(block); }

// A new process gets zeroed memory, and programs have come to depend on it.
void clear_device(void* block, size_t size) {
  cuda::memset_async(block, 0, size, nullptr);
  gpu::note_queued_work();
}
void clear_pinned(void* block, size_t size) { std::memset(block, 0, size); }

struct State {
  std::mutex mutex;
  BlockPool device_pool{{allocate_device, release_device, clear_device}, spare_limit};
  BlockPool pinned_pool{{allocate_pinned, release_pinned, clear_pinned}, spare_limit};
  // Where its pages lie would carry over into the next call, so this pool keeps none.
  BlockPool managed_pool{{allocate_real_managed, release_device, nullptr}, 0};
  BlockPool* const pools[3] = {&device_pool, &pinned_pool, &managed_pool};

  channel::ManagedMemory managed_mode = channel::ManagedMemory::never;
  cuda::Status last_refusal = cuda::success;
  bool clearing_device = false;
  cuda::Handle stream_ordered_pool = nullptr;
  size_t shown_bytes = 0;

  // For other lanes to read.
  std::atomic<size_t> pinned_bytes = 0;
  std::atomic<size_t> managed_bytes = 0;
  std::atomic<size_t> total_bytes = 0;
};

PerLane<State> lane;

size_t sum_over_lanes(std::atomic<size_t> State::*bytes) {
  size_t sum = 0;
  lane.for_each([&](const State& each) { sum += each.*bytes; });
  return sum;
}

void publish_totals(State& state) {
  state.pinned_bytes = state.pinned_pool.total_bytes();
  state.managed_bytes = state.managed_pool.total_bytes();
  state.total_bytes = state.device_pool.total_bytes() + state.pinned_bytes + state.managed_bytes;
}

// Holds the lane's pools while they change.
class PoolChange {
 public:
  PoolChange() : lock_(lane->mutex) {}
  PoolChange(const PoolChange&) = delete;
  PoolChange& operator=(const PoolChange&) = delete;
  ~PoolChange() {
    if (lane->device_pool.total_bytes() + lane->managed_pool.total_bytes() != lane->shown_bytes ||
        lane->pinned_pool.total_bytes() != lane->pinned_bytes) {
      publish_totals(*lane);
      device_budget::show_pooled(lane->shown_bytes = lane->total_bytes - lane->pinned_bytes);
    }
  }

 private:
  std::lock_guard<std::mutex> lock_;
};

void release_all_spares() {
  lane.for_each([](State& each) {
    std::unique_lock lock(each.mutex, std::defer_lock);
    if (&each == &*lane || lock.try_lock()) {
      for (BlockPool* const pool : each.pools) {
        pool->release_spares();
      }
      publish_totals(each);
    }
  });
}

void* unless_refused(cuda::Status status, void* block) {
  lane->last_refusal = status;
  return status == cuda::success ? block : nullptr;
}

void* allocate_device(size_t size) {
  void* block = nullptr;
  const cuda::Status status = cuda::device_malloc(&block, size);
  return unless_refused(status, block);
}

// The kernel's limit on our memory does not count pinned pages, so they get as much again.
void* allocate_pinned(size_t size) {
  rlimit limit{};
  getrlimit(RLIMIT_DATA, &limit);
  if (size > limit.rlim_cur || sum_over_lanes(&State::pinned_bytes) > limit.rlim_cur - size) {
    return unless_refused(cuda::memory_allocation, nullptr);
  }
  void* block = nullptr;
  const cuda::Status status = cuda::host_malloc(&block, size, cuda::host_portable_and_mapped);
  return unless_refused(status, block);
}

// Oversubscribing managed memory can hang the GPU. What we hold may not be on the card yet, and so
// still count as free.
void* allocate_real_managed(size_t size) {
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  cuda::Status status = cuda::memory_info(&free_bytes, &total_bytes);
  if (status == cuda::success &&
      (size > free_bytes || sum_over_lanes(&State::managed_bytes) > free_bytes - size)) {
    status = cuda::memory_allocation;
  }
  void* block = nullptr;
  if (status == cuda::success) {
    status = cuda::managed_malloc(&block, size, cuda::attach_global);
  }
  return unless_refused(status, block);
}

cuda::Status allocate(BlockPool& pool, void** result, size_t size, const char* function) {
  if (result == nullptr) {
    return cuda::invalid_value;
  }
  *result = nullptr;
  if (size == 0) {
    return cuda::success;
  }
  const bool is_on_device = &pool != &lane->pinned_pool;
  if (is_on_device && !device_budget::allows(size, function)) {
    return cuda::memory_allocation;
  }
  const PoolChange change;
  if (&pool == &lane->device_pool && std::exchange(lane->clearing_device, false)) {
    gpu::synchronize();
  }
  *result = pool.allocate(size);
  if (*result == nullptr && lane->last_refusal == cuda::memory_allocation) {
    release_all_spares();
    cuda::get_last_error();  // The second try decides what the function sees.
    *result = pool.allocate(size);
  }
  if (*result != nullptr) {
    if (is_on_device) {
      device_budget::charge(*result, size, device_budget::Source::pool);
    }
    return cuda::success;
  }
  if (lane->last_refusal == cuda::memory_allocation) {
    running_call::note_failed_allocation({function, size});
  }
  return lane->last_refusal;
}

BlockPool* owner_of(const void* address) {
  const std::lock_guard lock(lane->mutex);
  for (BlockPool* const pool : lane->pools) {
    if (pool->owns(address)) {
      return pool;
    }
  }
  return nullptr;
}

// Empty if the block is not from a pool.
std::optional<cuda::Status> free_pooled(void* block) {
  device_budget::refund(block);
  BlockPool* const pool = owner_of(block);
  if (pool == nullptr) {
    handles::forget(cuda::device_free, block);
    return std::nullopt;
  }
  // As cudaFree does: a kernel may still be using the block.
  const cuda::Status status = gpu::synchronize();
  const PoolChange change;
  return pool->give_back(block) ? status : cuda::invalid_value;
}

// By default the driver's pool gives everything back at each synchronisation.
void retain_stream_ordered_memory() {
  const std::lock_guard lock(lane->mutex);
  if (lane->stream_ordered_pool == nullptr &&
      cuda::default_memory_pool(&lane->stream_ordered_pool, gpu::device_id()) == cuda::success) {
    uint64_t threshold = spare_limit;
    cuda::set_pool_attribute(lane->stream_ordered_pool, cuda::pool_release_threshold, &threshold);
  }
}

}  // namespace

void begin_call(channel::ManagedMemory mode, bool exact) {
  lane->managed_mode = mode;
  if (lanes::are_shared) {  // Which is never exact, and where another lane may be in the pools.
    return;
  }
  for (BlockPool* const pool : lane->pools) {
    pool->set_exact(exact);
  }
}

void end_call() {
  device_budget::end_call();
  const PoolChange change;
  lane->clearing_device |= lane->device_pool.end_call();
  lane->pinned_pool.end_call();
  lane->managed_pool.end_call();
}

void keep_all(const void* keeper) {
  const std::lock_guard lock(lane->mutex);
  for (BlockPool* const pool : lane->pools) {
    pool->keep_all(keeper);
  }
}

void release(const void* keeper) {
  const std::lock_guard lock(lane->mutex);
  for (BlockPool* const pool : lane->pools) {
    pool->release_kept(keeper);
  }
}

bool keeps_too_much(const void* keeper) {
  static constexpr BlockPool::Holding most{.blocks = 4096, .bytes = size_t{256} << 20};
  const std::lock_guard lock(lane->mutex);
  bool is_too_much = false;
  for (const BlockPool* const pool : lane->pools) {
    const BlockPool::Holding holding = pool->kept_by(keeper);
    is_too_much = is_too_much || holding.blocks > most.blocks || holding.bytes > most.bytes;
  }
  return is_too_much;
}

void sweep() {
  const PoolChange change;
  for (BlockPool* const pool : lane->pools) {
    pool->sweep();
  }
  if (lane->stream_ordered_pool != nullptr) {
    cuda::trim_pool(lane->stream_ordered_pool, 0);
  }
}

std::byte* allocate_managed(size_t size) {
  void* block = nullptr;
  if (const cuda::Status status = allocate(lane->managed_pool, &block, size, "cudaMallocManaged");
      status != cuda::success) {
    throw gpu::error("could not put the arguments in managed memory", status)
        .hint("Set plcuda.managed_memory to \"requested\".");
  }
  return static_cast<std::byte*>(block);
}

void* allocate_on_device(size_t size) {
  void* block = nullptr;
  if (const cuda::Status status = allocate(lane->device_pool, &block, size, "cudaMalloc");
      status != cuda::success) {
    throw gpu::error(fmt::format("could not allocate {} bytes of device memory", size), status);
  }
  return block;
}

void give_back(void* block) {
  if (BlockPool* const pool = owner_of(block)) {
    device_budget::refund(block);
    const PoolChange change;
    pool->give_back(block);
  }
}

size_t bytes_on_host() {
  return sum_over_lanes(cpu_device::is_in_use() ? &State::total_bytes : &State::pinned_bytes);
}

bool is_device_memory(const void* address) { return owner_of(address) == &lane->device_pool; }

std::optional<size_t> extent(const void* address) {
  const std::lock_guard lock(lane->mutex);
  const std::optional<size_t> pinned = lane->pinned_pool.extent(address);
  return pinned ? pinned : lane->managed_pool.extent(address);
}

PLCUDA_INTERCEPT(cuda::Status, cudaMalloc, void** result, size_t size) {
  if (!gpu::is_on_chosen_device()) {
    return cuda::device_malloc(result, size);
  }
  return allocate(lane->device_pool, result, size, "cudaMalloc");
}

PLCUDA_INTERCEPT(cuda::Status, cudaMallocHost, void** result, size_t size) {
  return allocate(lane->pinned_pool, result, size, "cudaMallocHost");
}

// Portable, mapped memory serves for every combination of flags.
PLCUDA_INTERCEPT(cuda::Status, cudaHostAlloc, void** result, size_t size, unsigned /*flags*/) {
  return allocate(lane->pinned_pool, result, size, "cudaHostAlloc");
}

PLCUDA_INTERCEPT(cuda::Status, cudaMallocManaged, void** result, size_t size, unsigned /*flags*/) {
  BlockPool& pool =
      lane->managed_mode == channel::ManagedMemory::never ? lane->pinned_pool : lane->managed_pool;
  return allocate(pool, result, size, "cudaMallocManaged");
}

PLCUDA_INTERCEPT(cuda::Status, cudaMallocAsync_ptsz, void** result, size_t size,
                 cuda::Handle stream) {
  if (!device_budget::allows(size, "cudaMallocAsync")) {
    return cuda::memory_allocation;
  }
  retain_stream_ordered_memory();
  const cuda::Status status = PLCUDA_ORIGINAL(cudaMallocAsync_ptsz)(result, size, stream);
  if (status == cuda::memory_allocation) {
    running_call::note_failed_allocation({"cudaMallocAsync", size});
  } else if (status == cuda::success) {
    device_budget::charge(*result, size, device_budget::Source::runtime);
  }
  return handles::remember_if_created(status, cuda::device_free, result);
}

PLCUDA_INTERCEPT(cuda::Status, cudaFree, void* block) {
  const std::optional<cuda::Status> status = free_pooled(block);
  return status ? *status : cuda::device_free(block);
}

PLCUDA_INTERCEPT(cuda::Status, cudaFreeHost, void* block) {
  const std::optional<cuda::Status> status = free_pooled(block);
  return status ? *status : cuda::host_free(block);
}

PLCUDA_INTERCEPT(cuda::Status, cudaFreeAsync_ptsz, void* block, cuda::Handle stream) {
  const std::optional<cuda::Status> status = free_pooled(block);
  return status ? *status : PLCUDA_ORIGINAL(cudaFreeAsync_ptsz)(block, stream);
}

// Programs end with this by habit. A real reset would take the context from every later call.
PLCUDA_INTERCEPT(cuda::Status, cudaDeviceReset) {
  const cuda::Status status = gpu::synchronize();
  // An array that is still to be returned may have its only copy there.
  if (!typed::arrays::any()) {
    device_budget::end_call();
    const PoolChange change;
    lane->clearing_device |= lane->device_pool.end_call();
  }
  return status;
}

}  // namespace plcuda::worker::gpu_memory
