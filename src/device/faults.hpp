// How a kernel's fault becomes the call's error. Other blocks may be in the middle of anything, so
// each of these ends the worker, as a fault on a GPU ends its context.
#pragma once

#include <vector>

#include "device/block_threads.hpp"
#include "device/link.hpp"

namespace plcuda::device::faults {

// Adds the user's line and, in a kernel, its name and the thread.
[[noreturn]] void fail(const Error& error);

// The same, with the line of the call that led to that one.
[[noreturn]] void fail_in_caller(const Error& error);

[[noreturn]] void crash(const siginfo_t& signal);

struct StuckThreads {
  BlockThreads::Stuck group;
  const void* call_site;
};
[[noreturn]] void deadlock(const std::vector<StuckThreads>& groups);

}  // namespace plcuda::device::faults
