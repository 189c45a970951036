#include "worker/block_pool.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "base/bytes.hpp"

namespace plcuda::worker {
namespace {

// The driver's own units, so that rounding wastes nothing that it would not.
constexpr size_t smallest_block = 512;
constexpr size_t large_page = size_t{2} << 20;

size_t capacity_for(size_t size) {
  if (size <= large_page) {
    return std::bit_ceil(std::max(size, smallest_block));
  }
  return size > SIZE_MAX / 2 ? size : round_up(size, large_page);
}

}  // namespace

void* BlockPool::allocate(size_t size) {
  const size_t capacity = exact_ ? size : capacity_for(size);
  std::byte* address = take_spare(capacity);
  if (address == nullptr && (address = grow(capacity)) == nullptr) {
    return nullptr;
  }
  Block& block = blocks_[address];
  if (block.dirty_size == 0) {
    dirty_.push_back(address);
  }
  block.dirty_size = std::max({block.dirty_size, size, size_t{1}});
  block.in_use = true;
  block.recently_used = true;
  return address;
}

std::byte* BlockPool::take_spare(size_t capacity) {
  const auto spare = spares_.lower_bound(capacity);
  if (spare == spares_.end() || spare->first - capacity > capacity / 8) {
    return nullptr;
  }
  std::byte* const address = spare->second;
  spare_bytes_ -= spare->first;
  spares_.erase(spare);
  return address;
}

std::byte* BlockPool::grow(size_t capacity) {
  auto* const address = static_cast<std::byte*>(source_.allocate(capacity));
  if (address != nullptr) {
    blocks_[address] = {.capacity = capacity};
    total_bytes_ += capacity;
  }
  return address;
}

bool BlockPool::give_back(void* block) {
  const auto found = blocks_.find(static_cast<std::byte*>(block));
  if (found == blocks_.end() || !found->second.in_use) {
    return false;
  }
  const size_t capacity = found->second.capacity;
  if (exact_ || capacity > spare_limit_) {
    source_.release(block);
    blocks_.erase(found);
    total_bytes_ -= capacity;
    return true;
  }
  if (spare_bytes_ + capacity > spare_limit_) {
    release_spares();
  }
  if (std::exchange(found->second.keeper, nullptr) != nullptr) {
    dirty_.push_back(found->first);
  }
  found->second.in_use = false;
  spares_.emplace(capacity, found->first);
  spare_bytes_ += capacity;
  return true;
}

const std::pair<std::byte* const, BlockPool::Block>* BlockPool::find(const void* address) const {
  const auto* const byte = static_cast<const std::byte*>(address);
  auto after = blocks_.upper_bound(byte);
  if (after == blocks_.begin()) {
    return nullptr;
  }
  const auto& candidate = *--after;
  return byte < candidate.first + candidate.second.capacity ? &candidate : nullptr;
}

std::optional<size_t> BlockPool::extent(const void* address) const {
  const auto* const found = find(address);
  if (found == nullptr) {
    return std::nullopt;
  }
  const std::byte* const end = found->first + found->second.capacity;
  return found->second.in_use ? end - static_cast<const std::byte*>(address) : 0;
}

bool BlockPool::end_call() {
  // All are given back first: that can release blocks, which then need no clearing.
  for (std::byte* const address : dirty_) {
    give_back(address);
  }
  bool cleared = false;
  for (std::byte* const address : dirty_) {
    const auto found = blocks_.find(address);
    if (found != blocks_.end() && found->second.dirty_size != 0) {
      source_.clear(address, std::exchange(found->second.dirty_size, 0));
      cleared = true;
    }
  }
  dirty_.clear();
  return cleared;
}

void BlockPool::keep_all(const void* keeper) {
  std::erase_if(dirty_, [&](std::byte* address) {
    const auto found = blocks_.find(address);
    if (found == blocks_.end() || !found->second.in_use) {
      return false;
    }
    found->second.keeper = keeper;
    return true;
  });
}

void BlockPool::release_kept(const void* keeper) {
  for (auto& [address, block] : blocks_) {
    if (block.keeper == keeper) {
      block.keeper = nullptr;
      dirty_.push_back(address);
    }
  }
}

BlockPool::Holding BlockPool::kept_by(const void* keeper) const {
  Holding holding;
  for (const auto& [address, block] : blocks_) {
    if (block.keeper == keeper) {
      ++holding.blocks;
      holding.bytes += block.capacity;
    }
  }
  return holding;
}

void BlockPool::sweep() { release_spares(false); }
void BlockPool::release_spares() { release_spares(true); }

void BlockPool::release_spares(bool even_recent) {
  for (auto spare = spares_.begin(); spare != spares_.end();) {
    const auto [capacity, address] = *spare;
    if (std::exchange(blocks_[address].recently_used, false) && !even_recent) {
      ++spare;
      continue;
    }
    source_.release(address);
    blocks_.erase(address);
    total_bytes_ -= capacity;
    spare_bytes_ -= capacity;
    spare = spares_.erase(spare);
  }
}

}  // namespace plcuda::worker
