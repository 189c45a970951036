#pragma once

#include <atomic>
#include <mutex>
#include <string_view>

#include "base/unique_fd.hpp"
#include "channel/module_image.hpp"

namespace plcuda::worker {

// A compiled function. It keeps its own copy of the image, so nothing that happens to the cache can
// reach it.
class Module {
 public:
  Module(std::string_view image, channel::ModuleTraits traits, uint64_t number);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module() { unload(); }

  const channel::ModuleTraits& traits() const { return traits_; }
  uint64_t number() const { return number_; }

  // Loads the module if need be, which runs its static constructors.
  abi::EntryPoint* entry_point() {
    abi::EntryPoint* const entry = entry_;
    return entry != nullptr ? entry : load();
  }

  // Runs its static destructors. Retires the worker if the module cannot be removed.
  void unload();

 private:
  abi::EntryPoint* load();

  channel::ModuleTraits traits_;
  uint64_t number_;
  std::mutex loading_;
  UniqueFd image_;
  std::string path_;
  void* library_ = nullptr;
  std::atomic<abi::EntryPoint*> entry_ = nullptr;
  bool loaded_before_ = false;
};

}  // namespace plcuda::worker
