// The type plcuda.row_filter. A value holds a condition that has been resolved, and whose
// privileges have been checked, so it cannot be typed in.
#pragma once

#include "gstore/store.hpp"
#include "pg/trees.hpp"

namespace plcuda::pushdown {

struct FilterValue {
  // The table that the condition's columns are of.
  static constexpr Index table = 1;

  // Locks the store. Throws if the condition no longer fits it.
  static FilterValue decode(Datum value);
  Datum encode() const;

  void require_privileges() const;

  std::shared_ptr<const gstore::Store> store;
  Node* condition;  // Its parameters are all constants.
};

// May raise.
char* condition_text(const Node* condition, const gstore::Store& store);

}  // namespace plcuda::pushdown
