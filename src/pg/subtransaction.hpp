// Going on after an error.
#pragma once

#include <functional>

#include "pg/guard.hpp"

namespace plcuda::pg {

// Returns what `work` threw, once all that it did has been rolled back, or else null. The caller
// must throw what it has no business catching, such as a cancel.
ErrorData* try_in_subtransaction(const std::function<void()>& work);

}  // namespace plcuda::pg
