// The lane's call in progress, as the code that it calls back into sees it.
#pragma once

#include <cstddef>
#include <optional>

#include "base/error.hpp"
#include "channel/backend_link.hpp"

namespace plcuda::worker::running_call {

// Once, on the thread that will run the lane's functions.
void initialize(channel::BackendLink& backend_link);

channel::BackendLink& backend();

void begin();

// Exit handlers that were registered so far belong to the toolchain, and need no unloading.
void forget_loading();

// Runs the function. However it ends, short of a crash, this returns or throws an Error.
void run(abi::EntryPoint* entry, abi::Call& call);

// These end the function as exit() would, without running the destructors of its locals.
// Anywhere but inside run() on its own thread, they end the worker too.
[[noreturn]] void exit_with(int status);
[[noreturn]] void fail(Error&& error);

// Where to say why the worker is about to end. Of several threads that fail at once, this returns
// only to the first. Safe in a signal handler.
channel::Failure& last_words();

// An SQL error for the exception being handled.
Error describe_current_exception();

// Asks for the worker to be replaced after this call.
void retire_worker();
bool worker_must_retire();

// Asks for the module to be unloaded after this call.
void unload_module();
bool module_must_unload();

// A refused allocation is no error in itself, but it explains the crash that may follow.
// Safe in a signal handler.
struct FailedAllocation {
  const char* function;
  size_t size;
  bool is_over_limit = false;  // That of plcuda.memory_limit.

  const char* cause() const { return is_over_limit ? " within plcuda.memory_limit" : ""; }
};
void note_failed_allocation(FailedAllocation allocation);
std::optional<FailedAllocation> failed_allocation();

bool in_forked_child();

}  // namespace plcuda::worker::running_call
