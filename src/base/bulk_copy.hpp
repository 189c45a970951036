#pragma once

#include <cstddef>
#include <span>

#include "base/waiter.hpp"

namespace plcuda {

// memcpy for values of up to a gigabyte. It can be cancelled.
void bulk_copy(std::byte* target, std::span<const std::byte> source, Waiter& waiter);

}  // namespace plcuda
