#pragma once

#include <cstdint>

#include "base/files.hpp"
#include "base/unique_fd.hpp"
#include "base/waiter.hpp"

namespace plcuda::compiler {

// A directory of checksummed values, shared by all backends. Keys are hashes in hex. Any file in it
// may be damaged or removed at any time: the value is then missing, and is made again.
class DiskCache {
 public:
  // The sole right to make one key's value. It ends with this object, or with the process.
  class Lock {
    friend DiskCache;
    explicit Lock(UniqueFd file) : file_(std::move(file)) {}
    UniqueFd file_;
  };

  DiskCache(Path directory, uint64_t size_limit)
      : directory_(std::move(directory)), size_limit_(size_limit) {}

  std::optional<std::string> get(const std::string& key) const;

  Lock lock(const std::string& key, Waiter& waiter) const;

  // These two need the key's lock. Storing removes the least recently used files beyond the limit.
  void put(const std::string& key, std::string_view value) const;
  ScratchDirectory scratch_directory(const std::string& key) const;

  // Keeps a file for people to read, which ages like an entry. Returns its path.
  Path put_readable(const std::string& name, std::string_view contents) const;

 private:
  void create_directory() const;
  std::optional<Lock> try_lock(std::string_view key) const;
  void prune() const;

  Path directory_;
  uint64_t size_limit_;
};

}  // namespace plcuda::compiler
