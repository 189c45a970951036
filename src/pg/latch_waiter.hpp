#pragma once

#include "base/waiter.hpp"

namespace plcuda::pg {

// Waits as a backend must: on its latch, and no longer than the postmaster lives.
Waiter& latch_waiter();

}  // namespace plcuda::pg
