// The worker's own work on the calling thread's stream. Each throws if the GPU fails.
#pragma once

#include <cstddef>

namespace plcuda::worker::gpu {

// What the function queues after these, on any stream, finds them done.
void* allocate_zeros(size_t size);
void clear(void* target, size_t size);
void upload(void* target, const void* source, size_t size);

// Waits for the function's work, unless it is all on this stream.
void join_streams();

// Waits for the function's work, and for the copy.
void download(void* target, const void* source, size_t size);

}  // namespace plcuda::worker::gpu
