#pragma once

#include <optional>

#include "base/error.hpp"

namespace plcuda::worker::gpu {

// The first launch that failed with no cudaGetLastError or cudaPeekAtLastError after it.
std::optional<Error> take_unchecked_launch();

}  // namespace plcuda::worker::gpu
