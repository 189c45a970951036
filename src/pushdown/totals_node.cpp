// The node that gives one row of aggregates.
#include "pg/lists.hpp"
#include "plcuda/query/ordering.h"
#include "pushdown/device_node.hpp"

extern "C" {
#include <executor/executor.h>
#include <utils/builtins.h>
}

namespace plcuda::pushdown {
namespace {

using query::Partial;

// In the order of the blocks, which does not change from run to run.
std::vector<Partial> fold_blocks(Bytes partials, const std::vector<Aggregate>& aggregates) {
  if (partials.empty() || partials.size() % (aggregates.size() * sizeof(Partial)) != 0) {
    throw invalid_answer();
  }
  std::vector<Partial> totals;
  for (size_t i = 0; i < partials.size() / sizeof(Partial); ++i) {
    const auto part = load<Partial>(&partials[i * sizeof(Partial)]);
    if (const size_t which = i % aggregates.size(); i == which) {
      totals.push_back(part);
    } else {
      query::fold_in(aggregates[which].fold(), totals[which], part);
    }
  }
  return totals;
}

class TotalsNode final : public DeviceNode {
 public:
  using DeviceNode::DeviceNode;

 private:
  std::optional<Shape> make_shape() override {
    Shape shape(channel::QueryMode::totals, standby_.scan_plan().targetlist);
    bool is_whole = true;
    for (const Node* const condition : pg::items<Node>(standby_.scan_plan().qual)) {
      is_whole &= shape.add_condition(condition);
    }
    for (const TargetEntry* const target : pg::items<TargetEntry>(standby_.plan()->targetlist)) {
      is_whole &= IsA(target->expr, Aggref) && shape.add_aggregate(pg::as<Aggref>(target->expr));
    }
    return is_whole ? std::optional(std::move(shape)) : std::nullopt;
  }

  void start() override { is_done_ = false; }

  void fetch(TupleTableSlot* slot) override {
    if (std::exchange(is_done_, true)) {
      return;
    }
    const std::vector<Partial> totals = totals_from_device();
    for (size_t i = 0; i < totals.size(); ++i) {
      const NullableDatum result = shape()->aggregates()[i].finish(totals[i]);
      slot->tts_values[i] = result.value;
      slot->tts_isnull[i] = result.isnull;
    }
    if (totals.empty()) {
      standby_.start(0, gstore::RowReader::no_end);
      copy_values(standby_.next(), slot, 0);
    }
    ExecStoreVirtualTuple(slot);
  }

  // Empty if they are left to the standby.
  std::vector<Partial> totals_from_device() {
    if (shape() != nullptr && shape()->only_counts_rows()) {
      return std::vector(shape()->results(), Partial{rows_in_store(), 0, 0});
    }
    std::vector<Partial> totals;
    query::Obstacle obstacle{};
    const auto take = [&](const Answer& answer) {
      obstacle = answer.head().obstacle;
      if (!obstacle.exists()) {
        totals = fold_blocks(answer.items(), shape()->aggregates());
      }
    };
    while (ask_device({}, take) && parameters().is_pending(obstacle.pending_parameter())) {
      parameters().compute(obstacle.pending_parameter());
    }
    if (obstacle.exists()) {
      // Most often this raises the query's error, with no need to read the rows before it.
      standby_.start(obstacle.row(), uint64_t{obstacle.row()} + 1);
      standby_.next();
    }
    return totals;
  }

  void explain_work(ExplainState* output) const override {
    ExplainPropertyText("Store", quote_identifier(store().name.c_str()), output);
    explain_conditions(standby_.scan_plan().qual, output);
    explain_targets("Pushed Aggregates", output);
  }

  bool is_done_ = false;
};

}  // namespace

std::unique_ptr<DeviceNode> DeviceNode::for_totals(ForeignScanState* node) {
  return std::make_unique<TotalsNode>(node);
}

}  // namespace plcuda::pushdown
