// A plcuda.row_filter as the argument of a call. The worker makes the mask when the function asks.
#pragma once

#include "pushdown/filter_value.hpp"
#include "pushdown/query.hpp"

namespace plcuda::pushdown {

class RowFilter {
 public:
  // Checks privileges.
  explicit RowFilter(Datum value);

  const std::shared_ptr<const gstore::Store>& store() const { return value_.store; }

  // For the rest, `stores` has that store, and has been placed.
  void compile(const gstore::CallStores& stores) { query_.compile(stores); }
  void write(channel::ArgumentWriter& writer, const gstore::CallStores& stores) const {
    query_.write(writer, stores, {});
  }

  // If the call has failed on a row of this condition, raises what PostgreSQL does for that row.
  void raise_cause_of(const Error& failure, gstore::CallStores& stores);

 private:
  FilterValue value_;
  Query query_;
};

}  // namespace plcuda::pushdown
