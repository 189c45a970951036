#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>

namespace plcuda::device {

// Gives out a grid's blocks, lowest first, so one that waits for an earlier block cannot hold it
// up.
class BlockSupply {
 public:
  struct Blocks {
    uint64_t next = 0;
    uint64_t end = 0;

    bool empty() const { return next == end; }
  };

  BlockSupply(uint64_t count, uint64_t at_a_time) : count_(count), at_a_time_(at_a_time) {}

  Blocks take() {
    if (any_put_back_) {
      if (const Blocks one = take_one_put_back(); !one.empty()) {
        return one;
      }
    }
    const uint64_t wanted = any_put_back_ ? 1 : at_a_time_;
    const uint64_t first = std::min(next_.fetch_add(wanted), count_);
    return {first, std::min(first + wanted, count_)};
  }

  // For blocks that are stuck behind another. From then on it gives out one at a time.
  void put_back(Blocks blocks) {
    const std::lock_guard lock(mutex_);
    if (!blocks.empty()) {
      put_back_[blocks.next] = blocks.end;
    }
    any_put_back_ = true;
  }

  uint64_t left() {
    const std::lock_guard lock(mutex_);
    uint64_t count = count_ - std::min(next_.load(), count_);
    for (const auto& [first, end] : put_back_) {
      count += end - first;
    }
    return count;
  }

 private:
  Blocks take_one_put_back() {
    const std::lock_guard lock(mutex_);
    if (put_back_.empty()) {
      return {};
    }
    const auto [first, end] = *put_back_.begin();
    put_back_.erase(put_back_.begin());
    if (first + 1 < end) {
      put_back_[first + 1] = end;
    }
    return {first, first + 1};
  }

  uint64_t count_;
  uint64_t at_a_time_;
  std::atomic<uint64_t> next_ = 0;
  std::atomic<bool> any_put_back_ = false;
  std::mutex mutex_;
  std::map<uint64_t, uint64_t> put_back_;
};

}  // namespace plcuda::device
