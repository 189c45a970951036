// A function that is given a store reaches it without the executor, so it checks for itself.
#pragma once

#include <span>

#include "gstore/store.hpp"

namespace plcuda::gstore {

// Each throws unless the current user may.
void require_select(const Store& store, std::span<const size_t> columns);
void require_select_on_all_columns(const Store& store);
void require_select_on_some_column(const Store& store);
void require_ownership(Oid store);

// Whether the views show the store to the current user.
bool is_visible(Oid store);

}  // namespace plcuda::gstore
