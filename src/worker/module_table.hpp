#pragma once

#include <memory>
#include <mutex>

#include "worker/module.hpp"

namespace plcuda::worker {

// The modules that a worker holds, for all its lanes. Each has a number that never comes again.
class ModuleTable {
 public:
  // Only a new worker can take the request.
  struct Unfit {};

  // These give null if it is not here, or if a file that it was built from has changed.
  std::shared_ptr<Module> find(const channel::ModuleKey& key, channel::FunctionVersion function);
  std::shared_ptr<Module> find_for_call(uint64_t number);

  std::shared_ptr<Module> add(const channel::ModuleKey& key, channel::FunctionVersion function,
                              const channel::ModuleImage& image);

  void discard_persistent();
  bool holds_persistent();

  // Whether it has anything that could not be removed for another connection.
  bool is_personal();

 private:
  static constexpr size_t capacity = 64;

  struct Entry {
    bool is_persistent() const { return module && module->traits().is_persistent; }

    std::shared_ptr<Module> module;
    channel::ModuleKey key{};
    channel::FunctionVersion function;
    std::vector<channel::OwnFile> own_files;
    uint64_t last_use = 0;
  };

  std::shared_ptr<Module> use(Entry& entry);
  bool can_take(const channel::ModuleImage& image) const;
  void vacate(Entry& entry);

  std::recursive_mutex mutex_;
  std::array<Entry, capacity> entries_;
  std::vector<channel::OwnFile> libraries_;
  uint64_t uses_ = 0;
  uint64_t modules_added_ = 0;
  bool is_reserved_ = false;  // For a module that needs its own process.
};

}  // namespace plcuda::worker
