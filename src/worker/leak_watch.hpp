#pragma once

#include <cstddef>

#include "base/unique_fd.hpp"

namespace plcuda::worker {

// Notices leaks that nothing tracks: mmap, descriptors, memory that a library took for a function.
// The cure is a new worker.
class LeakWatch {
 public:
  LeakWatch();

  // Takes the present use as the normal one, after a library has moved in or a persistent function
  // has run.
  void accept_present_use();

  bool leaked_too_much() const;

 private:
  struct Use {
    size_t resident_bytes = 0;  // Private ones.
    size_t mapped_bytes = 0;    // Likewise, touched or not: what the memory limit counts.
  };

  Use measure() const;
  bool over_threshold() const;

  UniqueFd statm_;
  Use normal_;
};

}  // namespace plcuda::worker
