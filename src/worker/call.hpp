#pragma once

#include "worker/arguments.hpp"
#include "worker/module.hpp"

namespace plcuda::worker {

struct Outcome {
  channel::Reply reply;
  std::optional<Error> failure;  // Outranks the reply.
};

// Runs one call, and removes its traces or retires the worker. The reply comes only after that, so
// a crash in the clean-up is charged to the call that caused it.
Outcome perform_call(const channel::Request& request, Module& module, Arguments& arguments,
                     channel::SharedBuffer& result_buffer);

// Between calls: unloads a persistent module, and frees what it has kept.
void discard(Module& module);

}  // namespace plcuda::worker
