// The host memory that the running call has allocated and not freed.
#pragma once

#include <cstddef>
#include <optional>

namespace plcuda::worker::host_heap {

void free_all();

// These exempt the call's blocks from that: until their keeper is released, or for good.
void keep_all(const void* keeper);
void release(const void* keeper);
void forget_all();

// The bytes from an address inside one of the call's blocks to its end.
std::optional<size_t> extent(const void* address);

// In a forked child, whose copy of the lock may be held by a thread that it does not have.
void stop_tracking();

}  // namespace plcuda::worker::host_heap
