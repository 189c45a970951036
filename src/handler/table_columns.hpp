#pragma once

#include <span>

#include "channel/column_type.hpp"
#include "gstore/store.hpp"

namespace plcuda::handler {

// What a plcuda::table has to know of a store. Valid until the next call of this.
std::span<const channel::ColumnType> column_types_of(const gstore::Store& store);

}  // namespace plcuda::handler
