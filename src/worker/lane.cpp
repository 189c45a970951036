#include "worker/lane.hpp"

#include <malloc.h>

#include "worker/call.hpp"
#include "worker/cpu_device.hpp"
#include "worker/crashes.hpp"
#include "worker/gpu.hpp"
#include "worker/gpu_memory.hpp"
#include "worker/per_lane.hpp"
#include "worker/running_call.hpp"

namespace plcuda::worker {
namespace {

using namespace std::chrono_literals;
using channel::BackendLink;
using channel::Reply;
using channel::Request;
using channel::SharedBuffer;

// What goes unused from one sweep to the next is given back, so after 1.5 to 3 seconds.
constexpr auto sweep_interval = 1500ms;
constexpr int sweeps_to_free_everything = 2;

// For when a sweep is due and cannot be made.
constexpr auto shortest_sleep = 100ms;

PerLane<std::atomic<std::chrono::steady_clock::time_point>> call_began;  // Zero between calls.

// On a GPU, freeing waits for every lane's kernels.
bool freeing_may_stall(std::chrono::steady_clock::time_point now) {
  bool any_is_long = false;
  call_began.for_each([&](const auto& each) {
    const auto began = each.load();
    any_is_long = any_is_long || (began.time_since_epoch() != 0s && now - began > 100ms);
  });
  return any_is_long && !cpu_device::is_in_use();
}

}  // namespace

Lane::Lane(channel::ChannelFiles files, Commons& commons)
    : link_(std::move(files)), commons_(commons) {
  running_call::initialize(link_);
  crashes::prepare_thread();
}

void Lane::run() {
  while (lanes::are_shared || !link_.retired()) {
    const BackendLink::Event event = link_.wait(time_to_next_sweep());
    if (event == BackendLink::Event::hangup) {
      return;
    }
    try {
      if (event == BackendLink::Event::timeout) {
        tend_while_idle();
      } else if (link_.request().kind == Request::Kind::call) {
        call(link_.request());
      } else {
        provide_module(link_.request());
      }
    } catch (const ModuleTable::Unfit&) {
      link_.reply({.kind = Reply::Kind::needs_new_worker, .retiring = true});
    }
  }
}

void Lane::provide_module(const Request& request) {
  ModuleTable& modules = commons_.modules;
  std::shared_ptr<Module> module;
  try {
    if (!lanes::are_shared && tenancy_.value_or(request.tenancy) != request.tenancy) {
      welcome_new_tenant();
    }
    tenancy_ = request.tenancy;
    if (request.kind == Request::Kind::find) {
      module = modules.find(request.key, request.function);
    } else {
      const Bytes image = arguments_.map(request).first(request.arguments[0].size);
      large_buffers_used_ |= image.size() > SharedBuffer::small_size;
      module = modules.add(request.key, request.function, channel::ModuleImage::decode(image));
    }
  } catch (const Error& error) {
    link_.reply(error, true);
    return;
  }
  if (running_call::worker_must_retire()) {
    throw ModuleTable::Unfit{};
  }
  link_.show_holdings(modules.holds_persistent(), modules.is_personal());
  link_.reply(module ? Reply{.kind = Reply::Kind::value,
                             .heeds_interrupts = module->traits().heeds_interrupts,
                             .word = module->number()}
                     : Reply{.kind = Reply::Kind::module_missing});
}

// Every call's own traces are gone already. Slow destructors cost more than a new worker.
void Lane::welcome_new_tenant() {
  alarm(1);
  commons_.modules.discard_persistent();
  alarm(0);
  if (std::max(link_.arguments().mapped_size(), link_.result().mapped_size()) >
      SharedBuffer::small_size) {
    arguments_.unpin();
    link_.trim_buffers();
  }
  arguments_.wipe();
  link_.wipe();
}

void Lane::call(const Request& request) {
  const std::shared_ptr<Module> module = commons_.modules.find_for_call(request.module);
  if (!module) {
    link_.reply({.kind = Reply::Kind::module_missing});
    return;
  }
  large_buffers_used_ |= request.argument_bytes > SharedBuffer::small_size;
  const bool result_in_buffer = request.result.kind != channel::ResultLayout::Kind::by_value;

  commons_.leaks.before_call(module->traits().is_persistent);
  call_began->store(link_.accepted_at(), std::memory_order_relaxed);
  Outcome outcome = perform_call(request, *module, arguments_, link_.result());
  call_began->store({}, std::memory_order_relaxed);
  const Clock::time_point now = Clock::now();
  commons_.leaks.after_call(now);

  large_buffers_used_ |= result_in_buffer && outcome.reply.word > SharedBuffer::small_size;
  if (!running_call::worker_must_retire()) {
    if (sweeps_due_ == 0) {
      next_sweep_ = now + sweep_interval;
    } else if (now >= next_sweep_ && !freeing_may_stall(now)) {
      sweep();
    }
    sweeps_due_ = sweeps_to_free_everything;
  }

  outcome.reply.retiring = running_call::worker_must_retire();
  if (outcome.failure) {
    link_.reply(*outcome.failure, outcome.reply.retiring);
  } else {
    link_.reply(outcome.reply);
  }
}

// A result that the backend has yet to read is safe: it is small, or it has set the flag.
void Lane::sweep() {
  const size_t mapped = std::max(link_.arguments().mapped_size(), link_.result().mapped_size());
  if (!std::exchange(large_buffers_used_, false) && mapped > SharedBuffer::small_size) {
    arguments_.unpin();
    link_.trim_buffers();
  }
  if (gpu::is_open()) {
    gpu_memory::sweep();
  }
  next_sweep_ = Clock::now() + sweep_interval;
}

void Lane::tend_while_idle() {
  if (sweeps_due_ == 0 || Clock::now() < next_sweep_ || freeing_may_stall(Clock::now()) ||
      !link_.try_claim()) {
    return;
  }
  sweep();
  if (--sweeps_due_ == 0) {
    malloc_trim(0);
  }
  link_.release();
}

std::optional<std::chrono::milliseconds> Lane::time_to_next_sweep() const {
  if (sweeps_due_ == 0) {
    return std::nullopt;
  }
  return std::max(shortest_sleep,
                  std::chrono::ceil<std::chrono::milliseconds>(next_sweep_ - Clock::now()));
}

}  // namespace plcuda::worker
