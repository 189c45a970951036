#pragma once

#include "worker/arguments.hpp"

namespace plcuda::worker {

// The reply for what a function returned. A value by reference is copied into `buffer`; its length
// is checked here, against the memory that it lies in, and its contents by the backend.
channel::Reply export_result(const abi::Call& call, channel::ResultLayout layout,
                             const Arguments& arguments, channel::SharedBuffer& buffer);

}  // namespace plcuda::worker
