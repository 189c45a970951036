// This backend's compiler and workers, as the present settings describe them.
#pragma once

#include "channel/invocation.hpp"
#include "compiler/program.hpp"

namespace plcuda::language::session {

// The compiler's warnings are for whoever first sees the source built: its author, where possible.
enum class Warnings { show, hide };

// With no device, for the one that the settings name, or else the first.
channel::ModuleImage build(const compiler::Program& program, Warnings warnings,
                           std::optional<channel::DeviceId> device = std::nullopt);

// All but the worker, the function and its result.
channel::CallOptions call_options();

void describe_worker(channel::dispatcher::WorkerKind& kind, channel::DeviceId device,
                     bool is_shared);

// As channel::Caller::call.
bool call(channel::Invocation& invocation);

}  // namespace plcuda::language::session
