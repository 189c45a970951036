// When the device is worth it.
#include <set>

#include "pg/guard.hpp"
#include "pushdown/plans.hpp"
#include "settings/settings.hpp"

extern "C" {
#include <optimizer/optimizer.h>
#include <parser/parsetree.h>
#include <utils/plancache.h>
}

namespace plcuda::pushdown {
namespace {

std::set<Oid> planned_as_small;

}  // namespace

bool is_for_device(const PlannerInfo* root, const RelOptInfo* table) {
  if (!settings::is_pushdown_enabled() || !bms_is_empty(table->lateral_relids)) {
    return false;
  }
  const bool is_small = table->tuples < static_cast<double>(settings::pushdown_min_rows());
  if (is_small) {
    pg::boundary([=] { planned_as_small.insert(planner_rt_fetch(table->relid, root)->relid); });
  }
  return !is_small;
}

// A round trip, and then a thousandth of what PostgreSQL would spend on each row.
Cost kernel_cost(const RelOptInfo* table) {
  constexpr double rows_in_a_round_trip = 1000;
  return cpu_tuple_cost * (rows_in_a_round_trip + table->tuples / 1000);
}

void note_size(Oid store, int64_t rows) {
  if (rows >= settings::pushdown_min_rows() && planned_as_small.erase(store) != 0) {
    ResetPlanCache();
  }
}

}  // namespace plcuda::pushdown
