// The conditions of a scan, tested one at a time by PostgreSQL.
#pragma once

#include <vector>

#include "pg/postgres.hpp"

extern "C" {
#include <nodes/execnodes.h>
}

namespace plcuda::pushdown {

// A node and its standby both test through this, so a hashed subquery has one table.
class Conditions {
 public:
  // It takes the place of both their tests. Its subqueries belong to the node, which is the one
  // that hears of changed parameters.
  Conditions(PlanState& node, PlanState& standby, const List* pushed_positions);
  Conditions(const Conditions&) = delete;
  Conditions& operator=(const Conditions&) = delete;

  size_t size() const { return all_.size(); }
  bool has_local_before(size_t position) const {
    return !local_.empty() && local_.front() < position;
  }

  // How many the standby's last row met before one rejected it.
  size_t met() const { return met_; }

  // Those that are not pushed. May raise.
  bool are_local_ones_met(ExprContext* context) const;

 private:
  static Datum test_all(ExprState* entry, ExprContext* context, bool* is_null);

  ExprState entry_{};
  std::vector<ExprState*> all_;
  std::vector<size_t> local_;
  size_t met_ = 0;
};

}  // namespace plcuda::pushdown
