// The limits of a GPU of compute capability 9.0, which the CPU device takes as its own.
#pragma once

#include "plcuda/cpu/abi.h"

namespace plcuda::device::limits {

inline constexpr dim3 block{1024, 1024, 64};
inline constexpr dim3 grid{0x7fffffff, 65535, 65535};
inline constexpr size_t shared_bytes = cpu::most_static_shared_bytes;
inline constexpr size_t shared_bytes_on_request = size_t{227} << 10;
inline constexpr size_t constant_bytes = size_t{64} << 10;

// A GPU allows twice as much, but not to many threads at once.
inline constexpr size_t stack_bytes = size_t{256} << 10;

}  // namespace plcuda::device::limits
