#include "device/core_thread.hpp"

#include <pthread.h>

#include <charconv>
#include <csignal>
#include <memory>

#include "base/error.hpp"
#include "base/files.hpp"

namespace plcuda::device {
namespace {

// The thread only hands over to fibers, and its stack counts as the function's memory.
constexpr size_t stack_bytes = size_t{128} << 10;
constexpr size_t signal_stack_bytes = size_t{256} << 10;

struct CoreThread {
  std::function<void(Core&)> work;
  Core core{};  // NOLINT(readability-redundant-member-init): GCC warns without it.
  DeviceMapping signal_stack{signal_stack_bytes};
};

void* run(void* argument) {
  const std::unique_ptr<CoreThread> self(static_cast<CoreThread*>(argument));
  stack_t for_signals{self->signal_stack.data(), 0, signal_stack_bytes};
  sigaltstack(&for_signals, nullptr);
  self->work(self->core);
  for_signals.ss_flags = SS_DISABLE;
  sigaltstack(&for_signals, nullptr);
  return nullptr;
}

}  // namespace

void start_core_thread(std::function<void(Core&)> work) {
  auto* const state = new CoreThread{std::move(work)};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread{};
  const int status = pthread_create(&thread, &attributes, run, state);
  pthread_attr_destroy(&attributes);
  if (status != 0) {
    delete state;
    throw os_error("start a thread for the CPU device", status);
  }
}

size_t most_stacks() {
  static const size_t stacks = [] {
    const std::string text = try_read_file("/proc/sys/vm/max_map_count").value_or("");
    size_t mappings = 65530;
    std::from_chars(text.data(), text.data() + text.size(), mappings);
    return mappings / 8 * 7 / 2;
  }();
  return stacks;
}

}  // namespace plcuda::device
