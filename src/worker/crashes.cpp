#include "worker/crashes.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <memory>

#include "worker/cpu_device.hpp"
#include "worker/per_lane.hpp"
#include "worker/running_call.hpp"

namespace plcuda::worker::crashes {
namespace {

// An unlimited stack would let runaway recursion take all memory.
constexpr rlim_t largest_stack = rlim_t{256} << 20;
constexpr uintptr_t guard_gap = uintptr_t{1} << 20;

constexpr size_t signal_stack_bytes = size_t{256} << 10;

struct State {
  uintptr_t stack_low = 0;
  uintptr_t stack_high = 0;
  std::atomic<bool> reading_result = false;
  std::unique_ptr<std::byte[]> signal_stack;
};

PerLane<State> lane;

// Formats without allocating, since the heap may be what is broken.
template <size_t Size, class... Args>
void write(char (&field)[Size], fmt::format_string<Args...> format, Args&&... args) {
  *fmt::format_to_n(field, Size - 1, format, std::forward<Args>(args)...).out = '\0';
}

const char* cause_of(int signal) {
  switch (signal) {
    case SIGSEGV:
      return "segmentation fault";
    case SIGBUS:
      return "bus error";
    case SIGFPE:
      return "arithmetic exception, such as an integer division by zero";
    case SIGABRT:
      return "aborted";
    default:
      return "illegal instruction";
  }
}

void explain(channel::Failure& failure, int signal, uintptr_t address) {
  const bool bad_address = signal == SIGSEGV || signal == SIGBUS;
  failure.state = sqlstate::external_routine_exception;
  write(failure.message, "PL/CUDA function crashed: {}", cause_of(signal));
  write(failure.detail, "");
  write(failure.hint, "");

  if (bad_address && lane->reading_result) {
    failure.state = sqlstate::external_routine_invocation_exception;
    write(failure.message, "PL/CUDA function returned an invalid pointer");
    write(failure.detail, "The result could not be read at address {:#x}.", address);
    write(failure.hint, "Return a C string as plcuda::text(string).");
  } else if (bad_address && address >= lane->stack_low - guard_gap && address < lane->stack_high) {
    write(failure.message, "PL/CUDA function crashed: stack overflow");
    write(failure.detail, "The stack holds {} kB.", (lane->stack_high - lane->stack_low) >> 10);
    write(failure.hint, "Look for endless recursion, and put large arrays on the heap.");
  } else if (const auto allocation = running_call::failed_allocation()) {
    failure.state = sqlstate::out_of_memory;
    write(failure.message, "PL/CUDA function ran out of memory and crashed: {}", cause_of(signal));
    write(failure.detail, "{} could not provide {} bytes{}.", allocation->function,
          allocation->size, allocation->cause());
    write(failure.hint, "Check each allocation.{}",
          allocation->is_over_limit ? "" : " plcuda.host_memory_limit bounds host memory.");
  } else if (bad_address) {
    write(failure.detail, "Host code accessed address {:#x}.", address);
  }
}

void on_fatal_signal(int signal, siginfo_t* info, void* /*context*/) {
  if (!running_call::in_forked_child()) {
    // The CPU device's account is better, but it needs the heap.
    explain(running_call::last_words(), signal, reinterpret_cast<uintptr_t>(info->si_addr));
    cpu_device::crash_if_in_kernel(*info);
  }
  _exit(128 + signal);
}

// Reached from a function's other threads, from its static objects, and through noexcept.
[[noreturn]] void on_terminate() {
  running_call::retire_worker();
  running_call::fail(std::current_exception()
                         ? running_call::describe_current_exception()
                         : Error(sqlstate::external_routine_exception,
                                 "PL/CUDA function crashed: std::terminate was called"));
}

void measure_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* low = nullptr;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    lane->stack_low = reinterpret_cast<uintptr_t>(low);
    lane->stack_high = lane->stack_low + size;
  }
}

}  // namespace

void prepare_thread() {
  measure_stack();
  lane->signal_stack = std::make_unique_for_overwrite<std::byte[]>(signal_stack_bytes);
  const stack_t alternate{
      .ss_sp = lane->signal_stack.get(), .ss_flags = 0, .ss_size = signal_stack_bytes};
  sigaltstack(&alternate, nullptr);
}

void install_handlers() {
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  limit.rlim_cur = std::min(limit.rlim_cur, largest_stack);
  setrlimit(RLIMIT_STACK, &limit);

  struct sigaction action {};
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    sigaction(signal, &action, nullptr);
  }
  std::set_terminate(on_terminate);
}

ReadingResult::ReadingResult() { lane->reading_result = true; }
ReadingResult::~ReadingResult() { lane->reading_result = false; }

bool is_on_stack(const void* address) {
  const auto number = reinterpret_cast<uintptr_t>(address);
  return number >= lane->stack_low && number < lane->stack_high;
}

}  // namespace plcuda::worker::crashes
