#include "pushdown/conditions.hpp"

#include "pg/guard.hpp"
#include "pg/lists.hpp"

extern "C" {
#include <executor/executor.h>
}

namespace plcuda::pushdown {

Conditions::Conditions(PlanState& node, PlanState& standby, const List* pushed_positions) {
  for (Node* const condition : pg::items<Node>(standby.plan->qual)) {
    if (!list_member_int(pushed_positions, static_cast<int>(all_.size()))) {
      local_.push_back(all_.size());
    }
    all_.push_back(pg::call([&] { return ExecInitQual(list_make1(condition), &node); }));
  }
  entry_.type = T_ExprState;
  entry_.flags = EEO_FLAG_IS_QUAL;
  entry_.evalfunc = test_all;
  entry_.evalfunc_private = this;
  standby.qual = &entry_;
  node.qual = nullptr;
}

Datum Conditions::test_all(ExprState* entry, ExprContext* context, bool* is_null) {
  auto& self = *static_cast<Conditions*>(entry->evalfunc_private);
  self.met_ = 0;
  while (self.met_ < self.size() && ExecQual(self.all_[self.met_], context)) {
    ++self.met_;
  }
  *is_null = false;
  return BoolGetDatum(self.met_ == self.size());
}

bool Conditions::are_local_ones_met(ExprContext* context) const {
  return std::all_of(local_.begin(), local_.end(),
                     [&](size_t position) { return ExecQual(all_[position], context); });
}

}  // namespace plcuda::pushdown
