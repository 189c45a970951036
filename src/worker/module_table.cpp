#include "worker/module_table.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "worker/call.hpp"

namespace plcuda::worker {

using channel::OwnFile;

std::shared_ptr<Module> ModuleTable::find(const channel::ModuleKey& key,
                                          channel::FunctionVersion function) {
  const std::lock_guard lock(mutex_);
  Entry* found = nullptr;
  for (Entry& entry : entries_) {
    if (entry.is_persistent() && entry.function != function) {
      if (entry.function.oid == function.oid) {
        vacate(entry);  // What a replaced function has kept may be large.
      }
    } else if (entry.module && entry.key == key) {
      found = &entry;
    }
  }
  return found != nullptr ? use(*found) : nullptr;
}

std::shared_ptr<Module> ModuleTable::find_for_call(uint64_t number) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_[number % capacity];
  return entry.module && entry.module->number() == number ? use(entry) : nullptr;
}

std::shared_ptr<Module> ModuleTable::use(Entry& entry) {
  if (channel::any_has_changed(entry.own_files)) {
    vacate(entry);
  }
  entry.last_use = entry.module ? ++uses_ : 0;
  return entry.module;
}

// A library never leaves a worker, and the loader would take it for any other of its name.
bool ModuleTable::can_take(const channel::ModuleImage& image) const {
  const auto clashes = [this](const OwnFile& file) {
    return std::any_of(libraries_.begin(), libraries_.end(), [&](const OwnFile& loaded) {
      return Path(loaded.path).filename() == Path(file.path).filename() && loaded != file;
    });
  };
  return !is_reserved_ && !(image.traits.needs_own_process && modules_added_ != 0) &&
         std::none_of(image.own_files.begin(), image.own_files.end(), clashes);
}

std::shared_ptr<Module> ModuleTable::add(const channel::ModuleKey& key,
                                         channel::FunctionVersion function,
                                         const channel::ModuleImage& image) {
  const std::lock_guard lock(mutex_);
  if (std::shared_ptr<Module> present = find(key, function)) {
    return present;  // Another lane was first.
  }
  if (!can_take(image)) {
    throw Unfit{};
  }
  const auto worth = [](const Entry& entry) {
    return std::pair(entry.is_persistent(), entry.last_use);
  };
  Entry& entry =
      *std::min_element(entries_.begin(), entries_.end(),
                        [&](const Entry& a, const Entry& b) { return worth(a) < worth(b); });
  vacate(entry);
  const uint64_t number = ++modules_added_ * capacity + (&entry - entries_.data());
  entry = {std::make_shared<Module>(image.bytes, image.traits, number), key, function,
           image.own_files, ++uses_};
  is_reserved_ = image.traits.needs_own_process;
  for (const OwnFile& file : image.own_files) {
    if (file.is_shared_library && std::count(libraries_.begin(), libraries_.end(), file) == 0) {
      libraries_.push_back(file);
    }
  }
  return entry.module;
}

// In the shared worker, a module stays loaded until its last call has ended.
void ModuleTable::vacate(Entry& entry) {
  // Its destructors could call into a library that has been overwritten.
  if (entry.module && channel::any_has_changed(libraries_)) {
    throw Unfit{};
  }
  if (entry.is_persistent()) {
    discard(*entry.module);
  }
  entry = {};
}

void ModuleTable::discard_persistent() {
  const std::lock_guard lock(mutex_);
  for (Entry& entry : entries_) {
    if (entry.is_persistent()) {
      vacate(entry);
    }
  }
}

bool ModuleTable::holds_persistent() {
  const std::lock_guard lock(mutex_);
  return std::any_of(entries_.begin(), entries_.end(),
                     [](const Entry& entry) { return entry.is_persistent(); });
}

bool ModuleTable::is_personal() {
  const std::lock_guard lock(mutex_);
  return is_reserved_ || !libraries_.empty();
}

}  // namespace plcuda::worker
