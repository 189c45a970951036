// The worker's one GPU: opening it, and explaining what goes wrong on it.
#pragma once

#include "base/error.hpp"
#include "worker/cuda_api.hpp"

namespace plcuda::worker::gpu {

void choose(int device_id);
int device_id();

// These start the driver, and throw an error that says what is missing.
int architecture();
void open();

bool is_open();

// False if the function has taken this thread to another GPU. Only the chosen one is cleaned after
// a call, so the worker is then retired.
bool is_on_chosen_device();

// Waits for the GPUs that the function has selected, if it has left the chosen one.
cuda::Status synchronize_visited_devices();

// "out of memory (cudaErrorMemoryAllocation)"
std::string describe(cuda::Status status);

// "<what>: <description>", with the SQLSTATE that fits the status.
Error error(std::string_view what, cuda::Status status);

}  // namespace plcuda::worker::gpu
