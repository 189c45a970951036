#pragma once

#include <array>
#include <memory>

#include "channel/argument_writer.hpp"
#include "channel/worker_process.hpp"

namespace plcuda::channel {

// What tells whose a persistent module's state is.
struct FunctionVersion {
  bool operator==(const FunctionVersion&) const = default;

  uint32_t oid = 0;
  uint64_t version = 0;
};

struct CallOptions {
  FunctionVersion function;
  ResultLayout result;
  ManagedMemory managed_memory;
  uint32_t idle_timeout_ms;
  bool is_on_gpu;
};

// One call, as the client draws on it. Any method may throw.
class Invocation {
 public:
  virtual ~Invocation() = default;

  // Equal for calls that can run the same module.
  virtual const std::string& module_id() = 0;
  // Asked for only when the worker does not hold the module.
  virtual ModuleImage build_module() = 0;

  virtual CallOptions options() = 0;
  virtual void write_arguments(ArgumentWriter& writer) = 0;
  virtual void show_progress(Progress progress) = 0;

  // Neither is called for a NULL. The bytes are the worker's, and can change until copied.
  virtual void take_result(uint64_t word) = 0;
  virtual void take_result(std::span<const std::byte> bytes) = 0;
};

// Runs calls in a worker, which it starts, keeps warm and replaces as needed.
class WorkerClient {
 public:
  WorkerClient(Command command, Waiter& waiter, OutputLines::Sink output)
      : command_(std::move(command)), waiter_(waiter), output_(std::move(output)) {}

  // False if the function has not run, because the keeper lacks the image of a store that it takes.
  bool call(Invocation& invocation);

 private:
  struct Slot {
    std::string module_id;
    FunctionVersion function;
    ModuleTraits traits;
    std::vector<OwnFile> own_files;
    uint64_t last_use = 0;
  };

  // What the present worker has.
  struct Holdings {
    std::array<Slot, module_slots> slots;
    std::vector<OwnFile> libraries;
    uint64_t calls_served = 0;
    bool any_persistent = false;
    bool is_reserved = false;  // For a module that needs its own process.
  };

  class Claim;

  bool attempt(Invocation& invocation, std::optional<ModuleImage>& image);
  Slot& prepare_slot(Invocation& invocation, FunctionVersion function,
                     std::optional<ModuleImage>& image);
  void unload_other_versions(FunctionVersion function);
  bool can_take(const ModuleImage& image) const;
  Slot& load(const std::string& module_id, FunctionVersion function, const ModuleImage& image);
  void unload(Slot& slot);
  void exchange_outside_call();
  uint8_t index_of(const Slot& slot) const { return &slot - held_.slots.data(); }

  Command command_;
  Waiter& waiter_;
  OutputLines::Sink output_;
  std::unique_ptr<WorkerProcess> worker_;
  Holdings held_;
};

}  // namespace plcuda::channel
