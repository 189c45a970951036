#include "device/link.hpp"

#include "device/access_checks.hpp"
#include "device/allocations.hpp"
#include "device/core.hpp"
#include "device/faults.hpp"
#include "device/launches.hpp"

namespace plcuda::device {
namespace {

WorkerServices connected{};

void begin_call(CallSettings settings) {
  launches::begin_call();
  if (worker().lane() == 0) {  // The shared worker checks no accesses.
    launches::forget_attributes();
    allocations::begin_call(settings.checks_accesses);
    access_checks::begin_call(settings.uses_thrust);
  }
}

constexpr DeviceServices services{
    .begin_call = begin_call,
    .note_heap_block = access_checks::note_heap_block,
    .add_image =
        [](const void* start, size_t size) {
          allocations::adopt({number_of(start), size}, allocations::Kind::image);
        },
    .remove_image =
        [](const void* start) { allocations::release(start, allocations::Kind::image); },
    .in_kernel = [] { return Core::current() != nullptr; },
    .fail_kernel = faults::fail,
    .crash_kernel = faults::crash,
};

}  // namespace

const WorkerServices& worker() { return connected; }

extern "C" __attribute__((visibility("default"))) const DeviceServices* plcuda_cpu_connect(
    const WorkerServices* worker) {
  connected = *worker;
  return &services;
}

}  // namespace plcuda::device
