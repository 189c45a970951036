// Ends the source of a query, which has defined plcuda::query::run.
#pragma once

#ifdef __CUDACC_RTC__

extern "C" __global__ void __launch_bounds__(plcuda::query::most_threads)
    plcuda_query(const plcuda::query::Arguments arguments) {
  plcuda::query::run(arguments);
}

#else

#include "plcuda/abi.h"

// By address, since the CPU device would copy them for each thread.
__global__ void plcuda_query(const plcuda::query::Arguments* arguments) {
  plcuda::query::run(*arguments);
}

// It takes the blocks, the threads and that address.
void plcuda_entry(plcuda::abi::Call* call) {
  const uint64_t* const words = call->arguments;
  // clang-format off
  plcuda_query<<<words[0], words[1]>>>(plcuda::abi::from_word<plcuda::query::Arguments*>(words[2]));
  // clang-format on
}

#endif
