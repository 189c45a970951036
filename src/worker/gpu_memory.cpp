#include "worker/gpu_memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "worker/block_pool.hpp"
#include "worker/gpu.hpp"
#include "worker/gpu_waits.hpp"
#include "worker/handles.hpp"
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

std::mutex mutex;
BlockPool device_pool({allocate_device, release_device, clear_device}, spare_limit);
BlockPool pinned_pool({allocate_pinned, release_pinned, clear_pinned}, spare_limit);
// Where its pages lie would carry over into the next call, so this pool keeps none.
BlockPool managed_pool({allocate_real_managed, release_device, nullptr}, 0);
BlockPool* const pools[] = {&device_pool, &pinned_pool, &managed_pool};

channel::ManagedMemory managed_mode = channel::ManagedMemory::never;
cuda::Status last_refusal = cuda::success;
bool clearing_device = false;
cuda::Handle stream_ordered_pool = nullptr;

void* unless_refused(cuda::Status status, void* block) {
  last_refusal = status;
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
  if (size > limit.rlim_cur || pinned_pool.total_bytes() > limit.rlim_cur - size) {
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
      (size > free_bytes || managed_pool.total_bytes() > free_bytes - size)) {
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
  const std::lock_guard lock(mutex);
  if (&pool == &device_pool && std::exchange(clearing_device, false)) {
    gpu::synchronize();
  }
  *result = pool.allocate(size);
  if (*result == nullptr && last_refusal == cuda::memory_allocation) {
    for (BlockPool* const other : pools) {
      other->release_spares();
    }
    cuda::get_last_error();  // The second try decides what the function sees.
    *result = pool.allocate(size);
  }
  if (*result != nullptr) {
    return cuda::success;
  }
  if (last_refusal == cuda::memory_allocation) {
    running_call::note_failed_allocation(function, size);
  }
  return last_refusal;
}

BlockPool* owner_of(const void* address) {
  const std::lock_guard lock(mutex);
  for (BlockPool* const pool : pools) {
    if (pool->owns(address)) {
      return pool;
    }
  }
  return nullptr;
}

// Empty if the block is not from a pool.
std::optional<cuda::Status> free_pooled(void* block) {
  BlockPool* const pool = owner_of(block);
  if (pool == nullptr) {
    handles::forget(cuda::device_free, block);
    return std::nullopt;
  }
  // As cudaFree does: a kernel may still be using the block.
  const cuda::Status status = gpu::synchronize();
  const std::lock_guard lock(mutex);
  return pool->give_back(block) ? status : cuda::invalid_value;
}

// By default the driver's pool gives everything back at each synchronisation.
void retain_stream_ordered_memory() {
  const std::lock_guard lock(mutex);
  if (stream_ordered_pool == nullptr &&
      cuda::default_memory_pool(&stream_ordered_pool, gpu::device_id()) == cuda::success) {
    uint64_t threshold = spare_limit;
    cuda::set_pool_attribute(stream_ordered_pool, cuda::pool_release_threshold, &threshold);
  }
}

}  // namespace

void begin_call(channel::ManagedMemory mode, bool exact) {
  managed_mode = mode;
  for (BlockPool* const pool : pools) {
    pool->set_exact(exact);
  }
}

void end_call() {
  const std::lock_guard lock(mutex);
  clearing_device |= device_pool.end_call();
  pinned_pool.end_call();
  managed_pool.end_call();
}

void keep_all(const void* keeper) {
  const std::lock_guard lock(mutex);
  for (BlockPool* const pool : pools) {
    pool->keep_all(keeper);
  }
}

void release(const void* keeper) {
  const std::lock_guard lock(mutex);
  for (BlockPool* const pool : pools) {
    pool->release_kept(keeper);
  }
}

bool keeps_too_much(const void* keeper) {
  static constexpr BlockPool::Holding most{.blocks = 4096, .bytes = size_t{256} << 20};
  const std::lock_guard lock(mutex);
  return std::any_of(std::begin(pools), std::end(pools), [keeper](const BlockPool* pool) {
    const BlockPool::Holding holding = pool->kept_by(keeper);
    return holding.blocks > most.blocks || holding.bytes > most.bytes;
  });
}

void sweep() {
  const std::lock_guard lock(mutex);
  for (BlockPool* const pool : pools) {
    pool->sweep();
  }
  if (stream_ordered_pool != nullptr) {
    cuda::trim_pool(stream_ordered_pool, 0);
  }
}

std::byte* allocate_managed(size_t size) {
  void* block = nullptr;
  if (const cuda::Status status = allocate(managed_pool, &block, size, "cudaMallocManaged");
      status != cuda::success) {
    throw gpu::error("could not put the arguments in managed memory", status)
        .hint("Set plcuda.managed_memory to \"requested\".");
  }
  return static_cast<std::byte*>(block);
}

void* allocate_on_device(size_t size) {
  void* block = nullptr;
  if (const cuda::Status status = allocate(device_pool, &block, size, "cudaMalloc");
      status != cuda::success) {
    throw gpu::error(fmt::format("could not allocate {} bytes of device memory", size), status);
  }
  return block;
}

void give_back(void* block) {
  if (BlockPool* const pool = owner_of(block)) {
    const std::lock_guard lock(mutex);
    pool->give_back(block);
  }
}

bool is_device_memory(const void* address) { return owner_of(address) == &device_pool; }

std::optional<size_t> extent(const void* address) {
  const std::lock_guard lock(mutex);
  const std::optional<size_t> pinned = pinned_pool.extent(address);
  return pinned ? pinned : managed_pool.extent(address);
}

PLCUDA_INTERCEPT(cuda::Status, cudaMalloc, void** result, size_t size) {
  if (!gpu::is_on_chosen_device()) {
    return cuda::device_malloc(result, size);
  }
  return allocate(device_pool, result, size, "cudaMalloc");
}

PLCUDA_INTERCEPT(cuda::Status, cudaMallocHost, void** result, size_t size) {
  return allocate(pinned_pool, result, size, "cudaMallocHost");
}

// Portable, mapped memory serves for every combination of flags.
PLCUDA_INTERCEPT(cuda::Status, cudaHostAlloc, void** result, size_t size, unsigned /*flags*/) {
  return allocate(pinned_pool, result, size, "cudaHostAlloc");
}

PLCUDA_INTERCEPT(cuda::Status, cudaMallocManaged, void** result, size_t size, unsigned /*flags*/) {
  BlockPool& pool = managed_mode == channel::ManagedMemory::never ? pinned_pool : managed_pool;
  return allocate(pool, result, size, "cudaMallocManaged");
}

PLCUDA_INTERCEPT(cuda::Status, cudaMallocAsync_ptsz, void** result, size_t size,
                 cuda::Handle stream) {
  retain_stream_ordered_memory();
  const cuda::Status status = PLCUDA_ORIGINAL(cudaMallocAsync_ptsz)(result, size, stream);
  if (status == cuda::memory_allocation) {
    running_call::note_failed_allocation("cudaMallocAsync", size);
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
    const std::lock_guard lock(mutex);
    clearing_device |= device_pool.end_call();
  }
  return status;
}

}  // namespace plcuda::worker::gpu_memory
