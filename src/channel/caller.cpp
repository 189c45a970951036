#include "channel/caller.hpp"

namespace plcuda::channel {
namespace {

using Outcome = WorkerClient::Outcome;

bool differ_at_most_in_sharing(const dispatcher::WorkerKind& a, const dispatcher::WorkerKind& b) {
  return a.device == b.device && a.host_memory_limit == b.host_memory_limit &&
         std::strcmp(a.runtime.data(), b.runtime.data()) == 0;
}

}  // namespace

bool Caller::call(Invocation& invocation) {
  Outcome outcome = Outcome::needs_private_worker;
  if (invocation.options().worker.is_shared &&
      !unshareable_modules_.contains(invocation.module_id())) {
    outcome = call_shared(invocation);
  }
  if (outcome == Outcome::needs_private_worker) {
    outcome = call_alone(invocation);
  }
  return outcome == Outcome::done;
}

// Nothing tells for certain which call ruined the shared worker: a stray write can crash another's
// thread, and a fault on the device fails every stream. So a call is blamed only when it fails
// alone.
Outcome Caller::call_shared(Invocation& invocation) {
  constexpr int most_attempts = 2;
  WorkerClient& client = client_for(invocation.options().worker, true);
  for (int attempts = 0; attempts < most_attempts; ++attempts) {
    try {
      const Outcome outcome = client.call(invocation);
      if (outcome == Outcome::needs_private_worker) {
        unshareable_modules_.insert(invocation.module_id());
      }
      return outcome;
    } catch (const WorkerGone&) {
      continue;
    } catch (const CallLost& lost) {
      if (lost.is_suspect) {
        break;
      }
    }
  }
  return Outcome::needs_private_worker;
}

// The worker that a lease names can be gone, the dispatcher too, and the next one unfit. A new
// worker that vanishes as well is no accident.
Outcome Caller::call_alone(Invocation& invocation) {
  constexpr int most_attempts = 4;
  WorkerClient& client = client_for(invocation.options().worker, false);
  for (int attempts = 0; attempts < most_attempts; ++attempts) {
    try {
      return client.call(invocation);
    } catch (const WorkerGone&) {
      continue;
    }
  }
  throw Error(sqlstate::system_error, "PL/CUDA worker ended before it could run the function");
}

WorkerClient& Caller::client_for(const dispatcher::WorkerKind& kind, bool is_shared) {
  const auto found = std::find_if(clients_.begin(), clients_.end(), [&](const WorkerClient& each) {
    return each.kind().is_shared == is_shared &&
           number_of(each.kind().device) == number_of(kind.device);
  });
  if (found != clients_.end()) {
    if (differ_at_most_in_sharing(found->kind(), kind)) {
      return *found;
    }
    clients_.erase(found);
  }
  dispatcher::WorkerKind wanted = kind;
  wanted.is_shared = is_shared;
  return clients_.emplace_back(wanted, connect_, waiter_);
}

}  // namespace plcuda::channel
