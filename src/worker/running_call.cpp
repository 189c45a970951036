#include "worker/running_call.hpp"

#include <cxxabi.h>
#include <pthread.h>

#include <boost/core/demangle.hpp>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>

#include "worker/cpu_device.hpp"
#include "worker/host_heap.hpp"
#include "worker/per_lane.hpp"
#include "worker/static_guards.hpp"

namespace plcuda::worker::running_call {
namespace {

struct State {
  channel::BackendLink* link = nullptr;
  pthread_t function_thread{};

  sigjmp_buf end_of_function{};
  bool in_function = false;
  std::optional<Error> failure;

  std::atomic<bool> retiring = false;
  std::atomic<bool> unloading = false;
  std::atomic<const char*> failed_function = nullptr;
  std::atomic<size_t> failed_size = 0;
  std::atomic<bool> failed_over_limit = false;
};

PerLane<State> lane;
bool forked = false;

bool can_jump() {
  return !forked && pthread_equal(pthread_self(), lane->function_thread) != 0 && lane->in_function;
}

[[noreturn]] void end_process(int status) {
  if (!lanes::are_shared) {  // Another lane may hold a stream's lock.
    std::fflush(nullptr);
  }
  _exit(status);
}

std::string current_exception_type() {
  return boost::core::demangle(::abi::__cxa_current_exception_type()->name());
}

}  // namespace

void initialize(channel::BackendLink& backend_link) {
  lane->link = &backend_link;
  lane->function_thread = pthread_self();
  pthread_atfork(nullptr, nullptr, [] {
    forked = true;
    host_heap::stop_tracking();
  });
}

channel::BackendLink& backend() { return *lane->link; }

void begin() { lane->failed_function.store(nullptr, std::memory_order_relaxed); }

void forget_loading() { lane->unloading.store(false, std::memory_order_relaxed); }

void run(abi::EntryPoint* entry, abi::Call& call) {
  if (sigsetjmp(lane->end_of_function, 0) == 0) {
    lane->in_function = true;
    try {
      errno = 0;
      entry(&call);
    } catch (const ::abi::__forced_unwind&) {
      lane->in_function = false;
      fail(Error(sqlstate::external_routine_exception, "PL/CUDA function ended its own thread"));
    } catch (...) {
      lane->failure = describe_current_exception();
    }
  } else {
    call.result_is_null = true;
    static_guards::abandon_open();
    // The jump may have left catch blocks.
    while (std::current_exception()) {
      ::abi::__cxa_end_catch();
    }
    if (std::uncaught_exceptions() != 0) {
      retire_worker();
    }
  }
  lane->in_function = false;
  if (forked) {
    end_process(0);
  }
  if (lane->failure) {
    throw *std::exchange(lane->failure, std::nullopt);
  }
}

void exit_with(int status) {
  cpu_device::fail_if_in_kernel(Error(sqlstate::external_routine_exception, "exit was called"));
  if (!can_jump()) {
    end_process(status);
  }
  if (status != abi::null_exit_status) {
    lane->failure = Error(sqlstate::external_routine_exception,
                          "PL/CUDA function exited with status {}", status);
  }
  siglongjmp(lane->end_of_function, 1);
}

void fail(Error&& error) {
  cpu_device::fail_if_in_kernel(error);
  if (can_jump()) {
    lane->failure = std::move(error);
    siglongjmp(lane->end_of_function, 1);
  }
  if (!forked) {
    last_words().store(error);
  }
  end_process(EXIT_FAILURE);
}

channel::Failure& last_words() {
  static std::atomic<pid_t> speaker = 0;
  for (pid_t first = 0; !speaker.compare_exchange_strong(first, gettid()) && first != gettid();
       first = 0) {
    pause();
  }
  static channel::Failure unheard;  // For a thread of the shared worker that has no lane.
  return lane->link != nullptr ? lane->link->last_words() : unheard;
}

Error describe_current_exception() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc& exception) {
    return Error(sqlstate::out_of_memory, "PL/CUDA function ran out of memory")
        .detail("It threw {}: {}", current_exception_type(), exception.what());
  } catch (const std::exception& exception) {
    return {sqlstate::external_routine_exception, "uncaught exception of type {}: {}",
            current_exception_type(), exception.what()};
  } catch (const char* text) {
    return {sqlstate::external_routine_exception, "uncaught exception: {}",
            text != nullptr ? text : ""};
  } catch (...) {
    return {sqlstate::external_routine_exception, "uncaught exception of type {}",
            current_exception_type()};
  }
}

void retire_worker() { lane->retiring = true; }
bool worker_must_retire() { return lane->retiring; }

void unload_module() { lane->unloading = true; }
bool module_must_unload() { return lane->unloading; }

void note_failed_allocation(FailedAllocation allocation) {
  lane->failed_size = allocation.size;
  lane->failed_over_limit = allocation.is_over_limit;
  lane->failed_function = allocation.function;
}

std::optional<FailedAllocation> failed_allocation() {
  if (const char* const function = lane->failed_function) {
    return FailedAllocation{function, lane->failed_size, lane->failed_over_limit};
  }
  return std::nullopt;
}

bool in_forked_child() { return forked; }

}  // namespace plcuda::worker::running_call
