// The device, pinned and managed memory of the running call.
#pragma once

#include <cstddef>
#include <optional>

#include "channel/protocol.hpp"

namespace plcuda::worker::gpu_memory {

// With `exact`, each allocation and release reaches the runtime as the function made it.
void begin_call(channel::ManagedMemory mode, bool exact);

// Frees all that the call allocated. The device must be idle.
void end_call();

// Before that: what the call still holds stays until its keeper is released, and then until the
// next end_call().
void keep_all(const void* keeper);
void release(const void* keeper);

// Whether it holds more than a leak is allowed to.
bool keeps_too_much(const void* keeper);

// Gives back what has lain unused since the previous sweep.
void sweep();

// Real managed memory until the end of the call. Throws if the card has too little free.
std::byte* allocate_managed(size_t size);

// Throws if there is no room.
void* allocate_on_device(size_t size);

// For a block from either of those, with the device idle.
void give_back(void* block);

// What the pools of all lanes hold that may count as memory of the process.
size_t bytes_on_host();

bool is_device_memory(const void* address);

// The bytes from an address in pinned or managed memory to the end of its allocation.
std::optional<size_t> extent(const void* address);

}  // namespace plcuda::worker::gpu_memory
