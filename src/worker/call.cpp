#include "worker/call.hpp"

#include <algorithm>
#include <cstdio>

#include "base/text.hpp"
#include "worker/cpu_device.hpp"
#include "worker/device_budget.hpp"
#include "worker/gpu.hpp"
#include "worker/gpu_launches.hpp"
#include "worker/gpu_memory.hpp"
#include "worker/gpu_waits.hpp"
#include "worker/handles.hpp"
#include "worker/host_heap.hpp"
#include "worker/images.hpp"
#include "worker/library_state.hpp"
#include "worker/per_lane.hpp"
#include "worker/result.hpp"
#include "worker/running_call.hpp"
#include "worker/threads.hpp"
#include "worker/typed/state.hpp"

namespace plcuda::worker {
namespace {

bool takes_a_store(const channel::Request& request) {
  const std::span given = request.given_arguments();
  return std::any_of(given.begin(), given.end(), [](const channel::Argument& argument) {
    return argument.kind == channel::Argument::Kind::store;
  });
}

void prepare_gpu(const channel::Request& request, const channel::ModuleTraits& traits) {
  if (traits.has_managed_variables && request.managed_memory == channel::ManagedMemory::never) {
    throw Error(sqlstate::feature_not_supported, "__managed__ variables need managed memory")
        .hint("Set plcuda.managed_memory to \"requested\", or use cudaMallocManaged.");
  }
  if (!gpu::is_open()) {
    try {
      gpu::open();
    } catch (const Error&) {
      // The runtime remembers a failed start for the life of the process.
      running_call::retire_worker();
      throw;
    }
  }
  gpu::require_full_waits(traits.needs_full_waits);
  gpu::require_device_waits(traits.has_unseen_streams);
  device_budget::begin_call(request.device_memory_limit);
  gpu_memory::begin_call(request.managed_memory, traits.checks_accesses);
}

// Waits for what the function left running.
std::optional<Error> finish_gpu_work() {
  if (lanes::are_shared) {
    gpu::note_queued_work();  // Another call's fault may have failed any of this one's requests.
  }
  cuda::Status status = gpu::synchronize();
  if (status == cuda::success) {
    status = gpu::synchronize_visited_devices();
  }
  std::optional<Error> unchecked_launch = gpu::take_unchecked_launch();
  if (status == cuda::success) {
    return unchecked_launch;
  }
  // A fault on the device ruins the context for good.
  running_call::retire_worker();
  Error fault = gpu::error("PL/CUDA function failed on the GPU", status);
  if (const auto allocation = running_call::failed_allocation()) {
    return Error(sqlstate::out_of_memory,
                 "PL/CUDA function ran out of memory and failed on the GPU")
        .detail("{} could not provide {} bytes{}. Then: {}.", allocation->function,
                allocation->size, allocation->cause(), gpu::describe(status));
  }
  return fault;
}

// The function's own error stands, but it may be only a consequence of the GPU's.
void add_gpu_failure(std::optional<Error>& failure, Error gpu_failure) {
  if (!failure) {
    failure = std::move(gpu_failure);
  } else if (failure->message().find("(cudaError") == std::string::npos) {
    const std::string own = failure->detail();
    failure = std::move(*failure).detail("{}{}Also, {}.", own, own.empty() ? "" : " ",
                                         gpu_failure.message());
  }
}

void free_leftovers(bool used_gpu) {
  gpu::forget_streams();
  handles::destroy_all();
  if (used_gpu) {
    gpu_memory::end_call();
    gpu::take_unchecked_launch();
    cuda::get_last_error();
  }
  host_heap::free_all();
}

// Inline code from a shared library's headers may have allocated any of it for the library.
void leave_all_to_libraries() {
  static constexpr char libraries = 0;
  host_heap::forget_all();
  handles::keep_all(&libraries);
  gpu_memory::keep_all(&libraries);
  if (handles::keeps_too_many(&libraries) || gpu_memory::keeps_too_much(&libraries)) {
    running_call::retire_worker();
  }
}

// The function cannot know why it got no memory.
void explain_refusal(Error& failure) {
  const auto allocation = running_call::failed_allocation();
  if (allocation && allocation->is_over_limit && !contains(failure.detail(), "memory_limit")) {
    const std::string own = failure.detail();
    failure = std::move(failure).detail("{}{}{} could not provide {} bytes{}.", own,
                                        own.empty() ? "" : " ", allocation->function,
                                        allocation->size, allocation->cause());
  }
}

// In the shared worker an outcome stands only if no other call can have had a part in it. Others
// may hold the memory that this one was refused, whatever it then did.
void doubt(Outcome& outcome) {
  if (outcome.failure && running_call::worker_must_retire()) {
    running_call::fail(std::move(*outcome.failure));  // No call here can succeed any more.
  }
  const auto refusal = running_call::failed_allocation();
  if (refusal ? !refusal->is_over_limit
              : outcome.failure && outcome.failure->state() == sqlstate::out_of_memory) {
    outcome = {.reply = {.kind = channel::Reply::Kind::doubtful}, .failure = std::nullopt};
  }
}

// Static destructors come first, since they free what they own. The only statics in the shared
// worker are libraries' caches, which stay.
void remove_traces(Module& module, Arguments& arguments, bool used_gpu) {
  const channel::ModuleTraits& traits = module.traits();
  if (threads::any_left()) {
    running_call::retire_worker();
  }
  if (traits.uses_library_state) {  // A stream may point into the module or its memory.
    reset_library_state();
  }
  if (!lanes::are_shared) {
    if (!traits.is_persistent && (traits.has_statics || running_call::module_must_unload()) &&
        !threads::any_left()) {
      module.unload();
    }
    std::fflush(nullptr);
  }
  if (traits.needs_own_process && !traits.is_persistent) {
    running_call::retire_worker();
  }
  if (running_call::worker_must_retire()) {
    return;
  }
  typed::end_call();
  arguments.end_call();
  if (traits.is_persistent) {
    handles::keep_all(&module);
    gpu_memory::keep_all(&module);
    host_heap::keep_all(&module);
  } else if (traits.links_own_library) {
    leave_all_to_libraries();
  }
  free_leftovers(used_gpu);
}

}  // namespace

Outcome perform_call(const channel::Request& request, Module& module, Arguments& arguments,
                     channel::SharedBuffer& result_buffer) {
  channel::ModuleTraits traits = module.traits();
  traits.uses_gpu = traits.uses_gpu || takes_a_store(request);
  const channel::ResultLayout layout = request.result;
  Outcome outcome;
  abi::Call call{};
  running_call::begin();
  try {
    cpu_device::begin_call(traits);
    if (traits.uses_gpu) {
      prepare_gpu(request, traits);
    }
    if (traits.uses_library_state) {
      reset_library_state();
    }
    call.arguments = arguments.prepare(request, traits);
    abi::EntryPoint* const entry = module.entry_point();
    running_call::forget_loading();
    running_call::run(entry, call);
  } catch (const images::Missing&) {
    outcome.reply.kind = channel::Reply::Kind::image_missing;
  } catch (const Error& error) {
    outcome.failure = error;
  }

  const bool used_gpu = traits.uses_gpu && gpu::is_open();
  if (std::optional<Error> gpu_failure = used_gpu ? finish_gpu_work() : std::nullopt) {
    add_gpu_failure(outcome.failure, std::move(*gpu_failure));
  }
  if (!outcome.failure && outcome.reply.kind != channel::Reply::Kind::image_missing &&
      !running_call::backend().is_interrupted()) {
    try {
      outcome.reply = export_result(call, layout, arguments, result_buffer);
    } catch (const Error& error) {
      outcome.failure = error;
    }
  }
  if (outcome.failure) {
    explain_refusal(*outcome.failure);
  }
  if (lanes::are_shared) {
    doubt(outcome);
  }
  remove_traces(module, arguments, used_gpu);
  images::end_call();
  return outcome;
}

void discard(Module& module) {
  module.unload();
  if (module.traits().links_own_library) {
    running_call::retire_worker();  // Some of what it has kept may be the library's.
  }
  if (!running_call::worker_must_retire()) {
    if (gpu::is_open()) {
      gpu::synchronize();
    }
    typed::end_call();
    handles::release(&module);
    gpu_memory::release(&module);
    host_heap::release(&module);
    free_leftovers(gpu::is_open());
  }
}

}  // namespace plcuda::worker
