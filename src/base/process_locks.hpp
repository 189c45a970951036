#pragma once

#include <optional>

#include "base/files.hpp"
#include "base/unique_fd.hpp"

namespace plcuda {

// Numbered locks whose holders can be found. Each lasts until this object or its process ends, and
// a process must not have two of these for one file.
class ProcessLocks {
 public:
  // Creates the file and its directory if need be.
  explicit ProcessLocks(const Path& file);

  bool try_take(uint32_t number) const;
  bool try_share(uint32_t number) const;

  // Another process that has it.
  std::optional<pid_t> holder(uint32_t number) const;

 private:
  bool try_lock(uint32_t number, short type) const;

  UniqueFd file_;
};

}  // namespace plcuda
