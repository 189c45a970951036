// Allocations are tracked only when a module makes them, so what a library keeps for itself is
// safe. But a library may free what a module allocated (libstdc++ does), so free and realloc are
// replaced for the whole process.
#include "worker/host_heap.hpp"

#include <dlfcn.h>
#include <malloc.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>
#include <unordered_map>
#include <unordered_set>

#include "worker/cpu_device.hpp"
#include "worker/intercept.hpp"
#include "worker/per_lane.hpp"
#include "worker/running_call.hpp"

namespace plcuda::worker::host_heap {
namespace {

// These can be called before any constructor has run.
constinit std::atomic<void (*)(void*)> next_free = nullptr;
constinit std::atomic<void* (*)(void*, size_t)> next_realloc = nullptr;
constinit PerLane<std::atomic<bool>> any_tracked;
constinit bool tracking = true;

void real_free(void* block) {
  static constinit std::atomic<bool> resolving = false;
  if (next_free == nullptr) {
    // dlsym may free, and that one block is lost.
    if (resolving.exchange(true)) {
      return;
    }
    next_free = reinterpret_cast<void (*)(void*)>(dlsym(RTLD_NEXT, "free"));
  }
  next_free.load(std::memory_order_relaxed)(block);
}

void* real_realloc(void* block, size_t size) {
  if (next_realloc == nullptr) {
    next_realloc = reinterpret_cast<void* (*)(void*, size_t)>(dlsym(RTLD_NEXT, "realloc"));
  }
  return next_realloc.load(std::memory_order_relaxed)(block, size);
}

// Keeps the table's own memory from passing through the table.
template <class T>
struct UntrackedAllocator : std::allocator<T> {
  UntrackedAllocator() = default;
  template <class U>
  explicit UntrackedAllocator(const UntrackedAllocator<U>& /*other*/) {}

  T* allocate(size_t count) {
    void* const memory = std::malloc(sizeof(T[1]) * count);
    if (memory == nullptr) {
      throw std::bad_alloc();
    }
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, size_t /*count*/) { real_free(memory); }
};

using BlockSet =
    std::unordered_set<void*, std::hash<void*>, std::equal_to<>, UntrackedAllocator<void*>>;

using BlockKeepers = std::unordered_map<void*, const void*, std::hash<void*>, std::equal_to<>,
                                        UntrackedAllocator<std::pair<void* const, const void*>>>;

struct State {
  std::recursive_mutex mutex;  // Recursive, because a failed insertion frees its exception.
  BlockSet blocks;
  BlockKeepers kept;
};

PerLane<State> lane;

bool try_track(void* block) {
  if (!tracking) {
    return true;
  }
  const std::lock_guard lock(lane->mutex);
  try {
    lane->blocks.insert(block);
  } catch (const std::bad_alloc&) {
    return false;
  }
  any_tracked->store(true, std::memory_order_relaxed);
  return true;
}

bool untrack(void* block) {
  if (block == nullptr || !any_tracked->load(std::memory_order_relaxed)) {
    return false;
  }
  const std::lock_guard lock(lane->mutex);
  return lane->blocks.erase(block) != 0 || lane->kept.erase(block) != 0;
}

template <class T>
T* tracked(T* block, const char* function, size_t size) {
  if (block != nullptr && try_track(block)) {
    cpu_device::note_heap_block(block, size);
    return block;
  }
  real_free(block);
  running_call::note_failed_allocation({function, size});
  return nullptr;
}

// A new process gets zeroed pages, and programs have come to depend on it.
void* zeroed(size_t size) { return std::calloc(1, size); }

void* zeroed_aligned(size_t alignment, size_t size) {
  // Larger blocks are mapped afresh, and touching them would take pages that may never be needed.
  constexpr size_t largest_recycled = size_t{32} << 20;
  void* const block = memalign(alignment, size);
  return block != nullptr && size <= largest_recycled ? std::memset(block, 0, size) : block;
}

void* try_new(size_t size, std::align_val_t alignment = std::align_val_t{0}) {
  size = std::max<size_t>(size, 1);
  const auto boundary = static_cast<size_t>(alignment);
  return tracked(boundary == 0 ? zeroed(size) : zeroed_aligned(boundary, size), "new", size);
}

void* or_throw(void* block) {
  if (block == nullptr) {
    throw std::bad_alloc();
  }
  return block;
}

}  // namespace

void free_all() {
  if (any_tracked->load(std::memory_order_relaxed)) {
    const std::lock_guard lock(lane->mutex);
    for (void* const block : lane->blocks) {
      real_free(block);
    }
    forget_all();
  }
}

void forget_all() {
  const std::lock_guard lock(lane->mutex);
  lane->blocks = BlockSet();
  *any_tracked = !lane->kept.empty();
}

void keep_all(const void* keeper) {
  const std::lock_guard lock(lane->mutex);
  try {
    for (void* const block : lane->blocks) {
      lane->kept[block] = keeper;
    }
  } catch (const std::bad_alloc&) {
    running_call::retire_worker();
  }
  forget_all();
}

void release(const void* keeper) {
  const std::lock_guard lock(lane->mutex);
  std::erase_if(lane->kept, [keeper](const auto& entry) {
    if (entry.second == keeper) {
      real_free(entry.first);
    }
    return entry.second == keeper;
  });
}

std::optional<size_t> extent(const void* address) {
  const std::lock_guard lock(lane->mutex);
  for (void* const block : lane->blocks) {
    const size_t size = malloc_usable_size(block);
    const uintptr_t offset =
        reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(block);
    if (offset < size) {
      return size - offset;
    }
  }
  return std::nullopt;
}

void stop_tracking() {
  tracking = false;
  *any_tracked = false;
}

__attribute__((visibility("default"))) void free_anywhere(void* block) asm("free");
void free_anywhere(void* block) {
  untrack(block);
  real_free(block);
}

__attribute__((visibility("default"))) void* realloc_anywhere(void* block,
                                                              size_t size) asm("realloc");
void* realloc_anywhere(void* block, size_t size) {
  // First, since another thread can be given the old address as soon as it is free.
  const bool was_tracked = untrack(block);
  void* const moved = real_realloc(block, size);
  if (was_tracked && size != 0) {
    try_track(moved != nullptr ? moved : block);
  }
  return moved;
}

PLCUDA_INTERCEPT(void*, malloc, size_t size) { return tracked(zeroed(size), "malloc", size); }

PLCUDA_INTERCEPT(void*, calloc, size_t count, size_t size) {
  return tracked(std::calloc(count, size), "calloc", count * size);
}

PLCUDA_INTERCEPT(void*, realloc, void* block, size_t size) {
  if (block == nullptr) {
    return tracked(zeroed(size), "realloc", size);
  }
  void* const moved = realloc_anywhere(block, size);
  if (moved == nullptr && size != 0) {
    running_call::note_failed_allocation({"realloc", size});
  }
  return moved;
}

PLCUDA_INTERCEPT(void*, aligned_alloc, size_t alignment, size_t size) {
  return tracked(zeroed_aligned(alignment, size), "aligned_alloc", size);
}

PLCUDA_INTERCEPT(void*, memalign, size_t alignment, size_t size) {
  return tracked(zeroed_aligned(alignment, size), "memalign", size);
}

PLCUDA_INTERCEPT(int, posix_memalign, void** result, size_t alignment, size_t size) {
  if (alignment < sizeof(void*) || !std::has_single_bit(alignment)) {
    return EINVAL;
  }
  *result = tracked(zeroed_aligned(alignment, size), "posix_memalign", size);
  return *result != nullptr ? 0 : ENOMEM;
}

PLCUDA_INTERCEPT(char*, strdup, const char* text) {
  return tracked(strdup(text), "strdup", std::strlen(text) + 1);
}

PLCUDA_INTERCEPT(char*, strndup, const char* text, size_t size) {
  return tracked(strndup(text, size), "strndup", size);
}

// Operator new and new[], by their mangled names: plain, aligned, and both without exceptions.
#define PLCUDA_INTERCEPT_NEW(symbol)                                                          \
  PLCUDA_INTERCEPT(void*, symbol, size_t size) { return or_throw(try_new(size)); }            \
  PLCUDA_INTERCEPT(void*, symbol##RKSt9nothrow_t, size_t size) { return try_new(size); }      \
  PLCUDA_INTERCEPT(void*, symbol##St11align_val_t, size_t size, std::align_val_t alignment) { \
    return or_throw(try_new(size, alignment));                                                \
  }                                                                                           \
  PLCUDA_INTERCEPT(void*, symbol##St11align_val_tRKSt9nothrow_t, size_t size,                 \
                   std::align_val_t alignment) {                                              \
    return try_new(size, alignment);                                                          \
  }

PLCUDA_INTERCEPT_NEW(_Znwm)
PLCUDA_INTERCEPT_NEW(_Znam)

}  // namespace plcuda::worker::host_heap
