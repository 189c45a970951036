#pragma once

#include "channel/argument_writer.hpp"
#include "channel/dispatcher_protocol.hpp"
#include "channel/module_image.hpp"

namespace plcuda::channel {

struct CallOptions {
  dispatcher::WorkerKind worker;  // The shared one, for a concurrent function.
  dispatcher::Policy policy;
  uint32_t role;
  int64_t statement;  // Tells one from the next.
  FunctionVersion function;
  ResultLayout result;
  ManagedMemory managed_memory;
  uint32_t idle_timeout_ms;
  uint64_t device_memory_limit;
};

// One call, as the client draws on it. Any method may throw, and may be asked again.
class Invocation {
 public:
  explicit Invocation(CallTimes& call_times) : times(call_times) {}
  virtual ~Invocation() = default;

  // A hash in hexadecimal, equal for calls that can run the same module.
  virtual const std::string& module_id() = 0;
  // Asked for only when the worker does not hold the module.
  virtual const ModuleImage& build_module() = 0;

  virtual const CallOptions& options() = 0;
  virtual void write_arguments(ArgumentWriter& writer) = 0;
  virtual void show_progress(Progress progress) = 0;
  virtual void show_output(std::string_view line) = 0;
  virtual bool output_would_wait() = 0;  // For a client that is not reading.

  // Neither is called for a NULL. The bytes are the worker's, and can change until copied.
  virtual void take_result(uint64_t word) = 0;
  virtual void take_result(Bytes bytes) = 0;

  CallTimes& times;
};

}  // namespace plcuda::channel
