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

// "out of memory (cudaErrorMemoryAllocation)"
std::string describe(cuda::Status status);

// "<what>: <description>", with the SQLSTATE that fits the status.
Error error(std::string_view what, cuda::Status status);

}  // namespace plcuda::worker::gpu
