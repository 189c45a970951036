#pragma once

#include <memory>

#include "channel/invocation.hpp"
#include "channel/worker_channel.hpp"

namespace plcuda::channel {

// Opens a connection to the dispatcher.
using Connector = std::function<std::unique_ptr<dispatcher::Link>()>;

// Makes calls in one kind of worker, whose lane it keeps for as long as the dispatcher lets it.
class WorkerClient {
 public:
  // With the last two the function has not run.
  enum class Outcome { done, image_missing, needs_private_worker };

  WorkerClient(const dispatcher::WorkerKind& kind, Connector connect, Waiter& waiter)
      : kind_(kind), connect_(std::move(connect)), waiter_(waiter) {}

  const dispatcher::WorkerKind& kind() const { return kind_; }

  // Throws WorkerGone, and in the shared worker CallLost.
  Outcome call(Invocation& invocation);

 private:
  struct KnownModule {
    FunctionVersion function;
    std::string id;
    uint64_t number;
    bool heeds_interrupts;
  };

  // What lasts as long as a lease.
  struct Held {
    Lease& lease;
    uint64_t number;
    uint32_t tenancy;
    bool holds_foreign_state;
    int64_t last_statement;
    WorkerChannel channel;
    std::vector<KnownModule> modules;
  };

  class Claim;

  void acquire(const CallOptions& options);
  void give_way();
  void leave();
  void remove_foreign_state();
  Reply::Kind attempt(const ModuleImage* image);
  Reply ask(Request::Kind kind, const std::string& module_id, const ModuleImage* image);
  Reply find_or_load(const ModuleImage* image);
  Reply::Kind run(const KnownModule& module);
  void take_output(std::string_view line);
  void show_withheld_output();

  dispatcher::WorkerKind kind_;
  Connector connect_;
  Waiter& waiter_;
  std::unique_ptr<dispatcher::Link> link_;
  std::unique_ptr<Held> held_;
  bool wants_new_worker_ = false;

  // During a call.
  Invocation* invocation_ = nullptr;
  std::vector<std::string> withheld_output_;
};

}  // namespace plcuda::channel
