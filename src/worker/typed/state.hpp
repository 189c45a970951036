// What the typed interface holds for the running call.
#pragma once

#include "worker/intercept.hpp"

namespace plcuda::worker::typed {

// The device must be idle.
void end_call();

// Its parts that have no header of their own.
void forget_variables();
void mark_cublas_for_reset();

// Whether this is what plcuda::cublas() gives, which no function may destroy.
bool is_shared_cublas(const void* handle);

}  // namespace plcuda::worker::typed
