#pragma once

#include <functional>

#include "worker/arguments.hpp"

namespace plcuda::worker {

// The reply for what a function returned. A value by reference is copied into `buffer`.
channel::Reply export_result(const abi::Call& call, channel::ResultLayout layout,
                             const Arguments& arguments, channel::SharedBuffer& buffer);

// Copies a value of that length, or 0 for a varlena, to where `allocate` says. Its length is
// checked here, against the memory that it lies in, and its contents by the backend.
void copy_pointed_to(const void* value, size_t length, const Arguments& arguments,
                     const std::function<std::byte*(size_t)>& allocate);

}  // namespace plcuda::worker
