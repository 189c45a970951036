// The arrays of the running call.
#pragma once

#include "worker/typed/array.hpp"

namespace plcuda::worker::typed::arrays {

bool any();

// Throws if it is NULL, or from an earlier call.
Array& find(const abi::Array& handle);

// On the host, and in the array's order. Null if no element is NULL.
const std::byte* nulls_of(Array& array);

// Before work on the device, which may reach an array through a view that it gave earlier.
void return_to_device();

// The device must be idle.
void end_call();

}  // namespace plcuda::worker::typed::arrays
