// To the worker, libplcuda-cpu.so is a CUDA runtime like any other. This is what more they need of
// each other, because kernels run in the worker's own threads and memory.
#pragma once

#include <csignal>
#include <cstddef>

#include "base/error.hpp"

namespace plcuda::device {

struct CallSettings {
  bool checks_accesses = false;
  bool uses_thrust = false;  // Which runs device code on the host.
};

struct WorkerServices {
  // Says why the worker is about to end. Returns only to the first thread that calls it.
  void (*leave_last_words)(const Error& error);

  // Whose call a thread works for. 0 is the only lane of a private worker.
  size_t (*lane)();
  void (*enter_lane)(size_t lane);
};

// Those of the worker that has connected.
const WorkerServices& worker();

struct DeviceServices {
  void (*begin_call)(CallSettings settings);

  // Told of what the function allocates, while its accesses are checked.
  void (*note_heap_block)(const void* block, size_t size);

  // The image of a store counts as device memory while it is mapped.
  void (*add_image)(const void* start, size_t size);
  void (*remove_image)(const void* start);

  // Whether the calling thread is running a kernel. Safe in a signal handler.
  bool (*in_kernel)();

  // These end the worker.
  void (*fail_kernel)(const Error& error);
  void (*crash_kernel)(const siginfo_t& signal);
};

using Connect = const DeviceServices*(const WorkerServices* worker);
inline constexpr const char* connect_symbol = "plcuda_cpu_connect";

}  // namespace plcuda::device
