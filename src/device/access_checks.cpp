#include "device/access_checks.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "device/allocations.hpp"
#include "device/core.hpp"
#include "device/faults.hpp"
#include "device/limits.hpp"
#include "device/loaded_code.hpp"

namespace plcuda::device::access_checks {
namespace {

using allocations::Allocation;
using allocations::Kind;

// Further from an allocation than this, an address says nothing about it.
constexpr size_t near = size_t{64} << 10;

bool host_runs_device_code = false;

// The heap blocks that kernels have allocated. A freed one stays until its memory is given out
// again.
std::mutex heap_mutex;
std::map<uintptr_t, Range> heap_blocks;
std::atomic<uint64_t> heap_changes = 0;

std::optional<Range> heap_block_at_or_below(uintptr_t address) {
  const std::lock_guard lock(heap_mutex);
  const auto above = heap_blocks.upper_bound(address);
  return above != heap_blocks.begin() ? std::optional(std::prev(above)->second) : std::nullopt;
}

// What a thread has lately been allowed, so that most accesses take no lock.
class RecentRanges {
 public:
  bool allow(const Access& access) {
    if (const uint64_t now = allocations::version() + heap_changes; now != version_) {
      version_ = now;
      ranges_ = {};
    }
    return std::any_of(ranges_.begin(), ranges_.end(),
                       [&](Range range) { return range.holds(access.address, access.size); });
  }

  void add(Range range) { ranges_[added_++ % ranges_.size()] = range; }

 private:
  std::array<Range, 6> ranges_{};
  uint64_t version_ = 0;
  unsigned added_ = 0;
};

[[noreturn]] void refuse(const Access& access, std::string_view problem, std::string_view where,
                         std::string_view hint = "") {
  faults::fail(Error(sqlstate::external_routine_exception, "{} {} of {} byte{}", problem,
                     access.writes ? "write" : "read", access.size, access.size == 1 ? "" : "s")
                   .detail("The address is {}.", where)
                   .hint("{}", hint));
}

std::string offset_in(const Access& access, Range range, std::string_view what) {
  return fmt::format("at offset {} of {} of {} bytes",
                     static_cast<intptr_t>(access.address - range.start), what, range.size);
}

std::string_view name_of(Kind kind) {
  switch (kind) {
    case Kind::device:
      return "a device allocation";
    case Kind::pinned:
    case Kind::managed:
      return "a pinned or managed allocation";
    case Kind::registered:
      return "an argument or registered memory";
    case Kind::image:
      return "a store's image";
    case Kind::freed:
      break;
  }
  return "a freed allocation";
}

uintptr_t distance(uintptr_t address, Range range) {
  return address < range.start ? range.start - address : address - std::min(address, range.end());
}

[[noreturn]] void refuse_in_kernel(const Access& access) {
  const auto [below, above] = allocations::neighbours(access.address);
  std::vector<std::pair<Range, std::string_view>> candidates;
  for (const std::optional<Allocation>& allocation : {below, above}) {
    if (allocation) {
      candidates.emplace_back(allocation->range, name_of(allocation->kind));
    }
  }
  if (const std::optional<Range> block = heap_block_at_or_below(access.address)) {
    candidates.emplace_back(*block, "a heap block");
  }
  const auto nearest =
      std::min_element(candidates.begin(), candidates.end(), [&](const auto& a, const auto& b) {
        return distance(access.address, a.first) < distance(access.address, b.first);
      });
  constexpr std::string_view hint =
      "A kernel can use its arguments and memory from cudaMalloc, cudaMallocManaged and "
      "cudaMallocHost. It cannot use the host's stack or heap.";
  if (nearest == candidates.end() || distance(access.address, nearest->first) > near) {
    refuse(access, "out-of-bounds", fmt::format("{:#x}, outside all device memory", access.address),
           hint);
  }
  refuse(access, "out-of-bounds", offset_in(access, nearest->first, nearest->second),
         distance(access.address, nearest->first) >= allocations::gap ? hint : "");
}

std::optional<Range> range_open_to_kernels(uintptr_t address) {
  if (const std::optional<Allocation> found = allocations::containing(address)) {
    return found->kind != Kind::freed ? std::optional(found->range) : std::nullopt;
  }
  if (const std::optional<Range> block = heap_block_at_or_below(address);
      block && block->holds(address)) {
    return block;
  }
  const std::optional<Range> shared = loaded_code::thread_variables_round(address);
  return shared ? shared : loaded_code::segment_round(address);
}

void check_in_kernel(const Core& core, const Access& access) {
  const Grid& grid = core.grid();
  const Range shared{number_of(Core::dynamic_shared()), grid.dynamic_shared_bytes};
  const Range closure{number_of(grid.closure), grid.kernel.closure_size};
  for (const Range range : {core.stack(), shared, closure}) {
    if (range.holds(access.address, access.size)) {
      return;
    }
  }
  thread_local RecentRanges recent;
  if (recent.allow(access)) {
    return;
  }
  const std::optional<Range> range = range_open_to_kernels(access.address);
  if (range && range->holds(access.address, access.size)) {
    recent.add(*range);
  } else if (!range && distance(access.address, {shared.start, limits::shared_bytes_on_request}) <
                           allocations::gap) {
    refuse(access, "out-of-bounds", offset_in(access, shared, "dynamic shared memory"),
           "The third value in <<<...>>> sets its size.");
  } else {
    refuse_in_kernel(access);
  }
}

// Only the device's own allocations and their gaps are known to hold nothing of the host's.
void check_on_host(const Access& access) {
  thread_local RecentRanges recent;
  if (recent.allow(access)) {
    return;
  }
  const auto [below, above] = allocations::neighbours(access.address);
  const bool is_ours = below && below->kind != Kind::registered;
  const uintptr_t end_of_ours =
      is_ours ? below->range.end() + (below->is_adopted() ? 0 : allocations::gap)
      : below ? below->range.start
              : 0;
  if (!is_ours || access.address >= end_of_ours) {
    recent.add({end_of_ours, (above ? above->range.start : UINTPTR_MAX) - end_of_ours});
    return;
  }
  const bool forbidden = below->is_on_device() && !host_runs_device_code;
  if (forbidden || below->kind == Kind::freed || !below->range.holds(access.address, access.size)) {
    refuse(access, forbidden ? "host code made an illegal" : "out-of-bounds",
           offset_in(access, below->range, name_of(below->kind)),
           forbidden ? "Use cudaMemcpy, or allocate with cudaMallocManaged." : "");
  }
  recent.add(below->range);
}

}  // namespace

void begin_call(bool uses_thrust) {
  host_runs_device_code = uses_thrust;
  heap_blocks.clear();
  ++heap_changes;  // Another module may lie where the last one did.
}

void note_heap_block(const void* block, size_t size) {
  const Range range{number_of(block), size};
  const std::lock_guard lock(heap_mutex);
  auto stale = heap_blocks.lower_bound(range.end());
  while (stale != heap_blocks.begin() && std::prev(stale)->second.end() > range.start) {
    stale = heap_blocks.erase(std::prev(stale));
    ++heap_changes;
  }
  if (Core::current() != nullptr) {
    heap_blocks[range.start] = range;
  }
}

void check(const Access& access) {
  if (access.size == 0) {
    return;
  }
  if (const Core* const core = Core::current()) {
    check_in_kernel(*core, access);
  } else {
    check_on_host(access);
  }
}

}  // namespace plcuda::device::access_checks
