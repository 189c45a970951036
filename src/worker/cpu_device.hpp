// The worker's side of device/link.hpp. Where the runtime is a GPU's, these do nothing.
#pragma once

#include <csignal>

#include "base/bytes.hpp"
#include "channel/protocol.hpp"

namespace plcuda::worker::cpu_device {

// `runtime` is from dlopen.
void connect_if_cpu(void* runtime);

bool is_in_use();
bool checks_accesses();  // Those of the running call.

void begin_call(const channel::ModuleTraits& traits);
void note_heap_block(const void* block, size_t size);
void add_image(Bytes image);
void remove_image(Bytes image);

// These return only if the calling thread is not in a kernel.
void fail_if_in_kernel(const Error& error);
void crash_if_in_kernel(const siginfo_t& signal);

}  // namespace plcuda::worker::cpu_device
