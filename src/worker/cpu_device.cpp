#include "worker/cpu_device.hpp"

#include <dlfcn.h>

#include "device/link.hpp"
#include "worker/per_lane.hpp"
#include "worker/running_call.hpp"

namespace plcuda::worker::cpu_device {
namespace {

const device::DeviceServices* services = nullptr;
std::atomic<bool> checking_accesses = false;

void leave_last_words(const Error& error) {
  channel::Failure& words = running_call::last_words();
  const auto allocation = running_call::failed_allocation();
  if (!allocation || error.state() != sqlstate::external_routine_exception) {
    words.store(error);
    return;
  }
  words.store(
      Error(sqlstate::out_of_memory, "PL/CUDA function ran out of memory, and {}", error.message())
          .detail("{} could not provide {} bytes{}. {}", allocation->function, allocation->size,
                  allocation->cause(), error.detail())
          .hint("Check each allocation. plcuda.host_memory_limit bounds the CPU device."));
}

bool in_kernel() {
  return services != nullptr && !running_call::in_forked_child() && services->in_kernel();
}

}  // namespace

void connect_if_cpu(void* runtime) {
  static constexpr device::WorkerServices ours{
      .leave_last_words = leave_last_words,
      .lane = [] { return lanes::current; },
      .enter_lane = [](size_t lane) { lanes::current = lane; },
  };
  if (void* const connect = dlsym(runtime, device::connect_symbol)) {
    services = reinterpret_cast<device::Connect*>(connect)(&ours);
  }
}

bool is_in_use() { return services != nullptr; }
bool checks_accesses() { return checking_accesses; }

void begin_call(const channel::ModuleTraits& traits) {
  if (services != nullptr) {
    checking_accesses = traits.checks_accesses;
    services->begin_call({traits.checks_accesses, traits.uses_thrust});
  }
}

void note_heap_block(const void* block, size_t size) {
  if (checking_accesses) {
    services->note_heap_block(block, size);
  }
}

void add_image(Bytes image) { services->add_image(image.data(), image.size()); }
void remove_image(Bytes image) { services->remove_image(image.data()); }

void fail_if_in_kernel(const Error& error) {
  if (in_kernel()) {
    services->fail_kernel(error);
  }
}

void crash_if_in_kernel(const siginfo_t& signal) {
  if (in_kernel()) {
    services->crash_kernel(signal);
  }
}

}  // namespace plcuda::worker::cpu_device
