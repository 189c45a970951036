// Keeps long runs of copying cancellable.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <functional>

namespace plcuda::matrix {

// Called every few milliseconds of work. It throws to abandon the work.
using Checkpoint = std::function<void()>;

// Counts the bytes written, and calls the checkpoint after each interval of them.
class Pacer {
 public:
  // About a millisecond's worth where every page written has to be faulted in.
  static constexpr size_t interval = size_t{1} << 20;

  explicit Pacer(const Checkpoint& checkpoint) : checkpoint_(checkpoint) {}
  explicit Pacer(Checkpoint&&) = delete;

  void advance(size_t bytes) {
    written_ += bytes;
    if (written_ >= interval) {
      written_ = 0;
      checkpoint_();
    }
  }

  void copy(std::byte* target, const std::byte* source, size_t bytes) {
    in_steps(bytes, [=](size_t at, size_t step) { std::memcpy(target + at, source + at, step); });
  }

  void zero(std::byte* target, size_t bytes) {
    in_steps(bytes, [=](size_t at, size_t step) { std::memset(target + at, 0, step); });
  }

  // Calls write(offset, length) for consecutive parts of `bytes`, none longer than an interval.
  template <class Write>
  void in_steps(size_t bytes, Write write) {
    for (size_t at = 0; at < bytes; at += interval) {
      const size_t step = std::min(interval, bytes - at);
      write(at, step);
      advance(step);
    }
  }

 private:
  const Checkpoint& checkpoint_;
  size_t written_ = 0;
};

}  // namespace plcuda::matrix
