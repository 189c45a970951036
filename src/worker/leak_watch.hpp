#pragma once

#include <cstddef>
#include <optional>

#include "base/unique_fd.hpp"

namespace plcuda::worker {

// Notices leaks that nothing tracks: mmap, descriptors, memory that a library took for a function.
// The cure is a new worker.
class LeakWatch {
 public:
  LeakWatch();

  // Takes the present use as the normal one, after a library has moved in.
  void accept_present_use();

  // Before each call. What persistent functions take is no leak.
  void excuse_growth(bool excused);

  // `allowance` is memory that is known to be no leak.
  bool leaked_too_much(size_t allowance) const;

 private:
  struct Use {
    size_t resident_bytes = 0;  // Private ones.
    size_t mapped_bytes = 0;    // Likewise, touched or not: what the memory limit counts.
  };

  Use measure() const;
  bool over_threshold(size_t allowance) const;
  bool leaked_memory(size_t allowance) const;

  UniqueFd statm_;
  Use normal_;
  std::optional<Use> before_excuse_;
  bool leaked_before_excuse_ = false;
};

}  // namespace plcuda::worker
