// This backend's compiler and worker, as the present settings describe them.
#pragma once

#include "channel/worker_client.hpp"
#include "compiler/program.hpp"

namespace plcuda::language::session {

// The compiler's warnings are for whoever first sees the source built: its author, where possible.
enum class Warnings { show, hide };
channel::ModuleImage build(const compiler::Program& program, Warnings warnings);

// A change of settings that a running worker cannot follow gives a new one.
channel::WorkerClient& worker();

}  // namespace plcuda::language::session
