#pragma once

#include <cstddef>
#include <span>

#include "base/waiter.hpp"

namespace plcuda {

// memcpy for large values. It can be cancelled, and takes up to a quarter of the cores.
void bulk_copy(std::byte* target, std::span<const std::byte> source, Waiter& waiter);

// The threads count the caller's. The others have ended whenever `waiter` is called.
void bulk_copy(std::byte* target, std::span<const std::byte> source, Waiter& waiter,
               unsigned threads);

}  // namespace plcuda
