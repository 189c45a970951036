#include "worker/server.hpp"

#include <malloc.h>

#include "worker/call.hpp"
#include "worker/crashes.hpp"
#include "worker/gpu.hpp"
#include "worker/gpu_memory.hpp"
#include "worker/libraries.hpp"
#include "worker/running_call.hpp"

namespace plcuda::worker {
namespace {

using namespace std::chrono_literals;
using channel::BackendLink;

// What goes unused from one sweep to the next is given back, so after 1.5 to 3 seconds.
constexpr auto sweep_interval = 1500ms;
constexpr int sweeps_to_free_everything = 2;

constexpr auto leak_check_interval = 20ms;
constexpr unsigned most_calls_between_leak_checks = 100;

// The backend holds its claim while it compiles, which takes seconds.
constexpr auto shortest_sleep = 100ms;

}  // namespace

Server::Server() {
  running_call::initialize(link_);
  crashes::install_handlers();
}

void Server::run() {
  while (!link_.retired()) {
    const BackendLink::Event event = link_.wait(time_to_next_chore());
    if (event == BackendLink::Event::hangup) {
      return;
    }
    if (event == BackendLink::Event::timeout) {
      if (!tend_while_idle()) {
        return;
      }
    } else if (link_.request().kind == channel::Request::Kind::load) {
      load(link_.request());
    } else if (link_.request().kind == channel::Request::Kind::unload) {
      vacate(link_.request().slot);
      link_.reply({.retiring = running_call::worker_must_retire()});
    } else {
      call(link_.request());
    }
  }
}

void Server::load(const channel::Request& request) {
  try {
    const std::span<const std::byte> image =
        arguments_.map(request).first(request.arguments[0].size);
    large_buffers_used_ |= image.size() > channel::SharedBuffer::small_size;
    vacate(request.slot);
    modules_.at(request.slot)
        .emplace(std::string_view(reinterpret_cast<const char*>(image.data()), image.size()),
                 request.traits);
    link_.reply({.retiring = running_call::worker_must_retire()});
  } catch (const Error& error) {
    link_.reply(error, true);
  }
}

void Server::vacate(size_t slot) {
  if (std::optional<Module>& module = modules_.at(slot)) {
    discard(*module);
    module.reset();
  }
}

void Server::call(const channel::Request& request) {
  idle_timeout_ = std::chrono::milliseconds(request.idle_timeout_ms);
  large_buffers_used_ |= request.argument_bytes > channel::SharedBuffer::small_size;
  const bool result_in_buffer = request.result.kind != channel::ResultLayout::Kind::by_value;

  Module& module = *modules_.at(request.slot);
  leak_watch_.excuse_growth(module.traits().is_persistent);
  Outcome outcome = perform_call(request, module, arguments_, link_.result());

  large_buffers_used_ |= result_in_buffer && outcome.reply.word > channel::SharedBuffer::small_size;
  last_call_ = Clock::now();
  if (!running_call::worker_must_retire()) {
    if (sweeps_due_ == 0) {
      next_sweep_ = last_call_ + sweep_interval;
    } else if (last_call_ >= next_sweep_) {
      sweep();
    }
    sweeps_due_ = sweeps_to_free_everything;
    watch_for_leaks();
  }

  outcome.reply.retiring = running_call::worker_must_retire();
  if (outcome.failure) {
    link_.reply(*outcome.failure, outcome.reply.retiring);
  } else {
    link_.reply(outcome.reply);
  }
}

void Server::watch_for_leaks() {
  if (const size_t libraries = libraries_kept(); libraries != libraries_at_last_check_) {
    libraries_at_last_check_ = libraries;
    leak_watch_.accept_present_use();
  }
  if (++calls_since_leak_check_ < most_calls_between_leak_checks && last_call_ < next_leak_check_) {
    return;
  }
  calls_since_leak_check_ = 0;
  next_leak_check_ = last_call_ + leak_check_interval;
  if (leak_watch_.leaked_too_much()) {
    running_call::retire_worker();
  }
}

// A result that the backend has yet to read is safe: it is small, or it has set the flag.
void Server::sweep() {
  const size_t mapped = std::max(link_.arguments().mapped_size(), link_.result().mapped_size());
  if (!std::exchange(large_buffers_used_, false) && mapped > channel::SharedBuffer::small_size) {
    arguments_.unpin();
    link_.trim_buffers();
  }
  if (gpu::is_open()) {
    gpu_memory::sweep();
  }
  next_sweep_ = Clock::now() + sweep_interval;
}

// False when it is time to exit.
bool Server::tend_while_idle() {
  const Clock::time_point now = Clock::now();
  const bool expired = idle_timeout_ != 0ms && now >= last_call_ + idle_timeout_;
  const bool sweep_due = sweeps_due_ > 0 && now >= next_sweep_;
  if (!(expired || sweep_due) || !link_.try_claim()) {
    return true;
  }
  if (expired) {
    // The backend's mappings would keep the pages alive.
    arguments_.unpin();
    link_.trim_buffers();
    link_.release(channel::Owner::closed);
    return false;
  }
  sweep();
  if (--sweeps_due_ == 0) {
    malloc_trim(0);
  }
  link_.release(channel::Owner::nobody);
  return true;
}

std::optional<std::chrono::milliseconds> Server::time_to_next_chore() const {
  std::optional<Clock::time_point> next;
  if (idle_timeout_ != 0ms) {
    next = last_call_ + idle_timeout_;
  }
  if (sweeps_due_ > 0) {
    next = std::min(next_sweep_, next.value_or(next_sweep_));
  }
  if (!next) {
    return std::nullopt;
  }
  return std::max(shortest_sleep,
                  std::chrono::ceil<std::chrono::milliseconds>(*next - Clock::now()));
}

}  // namespace plcuda::worker
