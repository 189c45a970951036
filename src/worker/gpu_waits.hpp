#pragma once

#include "worker/cuda_api.hpp"

namespace plcuda::worker::gpu {

// Whether waits have to go through the driver even when the thread's own stream is seen to be idle.
// That is what flushes device output and covers other streams, and it costs 2 microseconds.
void require_full_waits(bool required);
bool uses_other_streams();

// In the shared worker a full wait is for the call's streams alone, as far as they are known.
void require_device_waits(bool required);
void note_other_stream(cuda::Handle stream);
void finish_stream(cuda::Handle stream);  // Before it is destroyed.
void forget_streams();

// Without full waits, a wait with nothing queued since the last one does not ask the driver at all.
void note_queued_work();

// cudaDeviceSynchronize: as quick as spinning for short work, and asleep through long work.
cuda::Status synchronize();
cuda::Status synchronize_stream(cuda::Handle stream);

// cudaMemcpy from the device, with that kind of wait.
cuda::Status copy_to_host(void* target, const void* source, size_t size);

}  // namespace plcuda::worker::gpu
