#include "worker/module.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include "base/files.hpp"
#include "worker/libraries.hpp"
#include "worker/queries/query.hpp"
#include "worker/running_call.hpp"

namespace plcuda::worker {

Module::Module(std::string_view image, channel::ModuleTraits traits, uint64_t number)
    : traits_(traits), number_(number), image_(memfd_create("plcuda-module", MFD_CLOEXEC)) {
  if (!image_) {
    throw os_error("create a memory file for a compiled function");
  }
  write_all(image_.get(), image, "a compiled function to memory");
  // Not through "self", so that a debugger can open it too.
  path_ = std::filesystem::canonical("/proc/self") / "fd" / std::to_string(image_.get());
}

abi::EntryPoint* Module::load() {
  const std::lock_guard lock(loading_);
  if (entry_ != nullptr) {
    return entry_;
  }
  if (traits_.answers_queries) {
    return entry_ = queries::answer;
  }
  // An exception from a static constructor must not unwind through the loader.
  library_ = [this]() noexcept { return dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL); }();
  if (library_ == nullptr) {
    throw Error(sqlstate::system_error, "could not load the compiled function: {}", dlerror());
  }
  if (!std::exchange(loaded_before_, true)) {
    keep_libraries_loaded();
  }
  entry_ = reinterpret_cast<abi::EntryPoint*>(dlsym(library_, "plcuda_entry"));
  if (entry_ == nullptr) {
    throw Error(sqlstate::internal_error, "the compiled function has no entry point");
  }
  return entry_;
}

void Module::unload() {
  if (library_ == nullptr) {
    return;
  }
  entry_ = nullptr;
  dlclose(std::exchange(library_, nullptr));
  // One with a thread_local destructor stays, and would come back with its old statics.
  if (dlopen(path_.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr) {
    running_call::retire_worker();
  }
}

}  // namespace plcuda::worker
