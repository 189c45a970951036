// The node that gives the rows which pass the pushed conditions. Their numbers and scalar values
// come from the device, and any other columns from the store's chunks.
#include "pg/lists.hpp"
#include "pushdown/batches.hpp"
#include "pushdown/conditions.hpp"
#include "pushdown/device_node.hpp"
#include "pushdown/plans.hpp"

extern "C" {
#include <access/sysattr.h>
#include <executor/executor.h>
#include <nodes/makefuncs.h>
#include <optimizer/optimizer.h>
}

namespace plcuda::pushdown {
namespace {

class RowNode final : public DeviceNode {
 public:
  explicit RowNode(ForeignScanState* node)
      : DeviceNode(node),
        conditions_(node->ss.ps, standby_.scan_state(), RowPlan::of(plan()).pushed) {
    node->ss.ss_ScanTupleSlot->tts_tableOid = store().id;
  }

 private:
  const ForeignScan& plan() const { return pg::as<ForeignScan>(node_->ss.ps.plan); }

  // May raise.
  List* pushed_conditions() const {
    const List* const positions = RowPlan::of(plan()).pushed;
    List* conditions = NIL;
    for (int i = 0; i < list_length(positions); ++i) {
      conditions =
          lappend(conditions, list_nth(standby_.scan_plan().qual, list_nth_int(positions, i)));
    }
    return conditions;
  }

  // Leaving out those that only pushed outputs use.
  std::vector<size_t> needed_columns() const {
    const std::vector<size_t> used = gstore::columns_in(
        store(), pg::call([this] {
          const Index source = plan().fdw_scan_tlist != NIL ? INDEX_VAR : plan().scan.scanrelid;
          Bitmapset* attributes = nullptr;
          pull_varattnos(pg::node(plan().scan.plan.targetlist), source, &attributes);
          const List* const conditions = standby_.scan_plan().qual;
          for (int i = 0; i < list_length(conditions); ++i) {
            if (!list_member_int(RowPlan::of(plan()).pushed, i)) {
              pull_varattnos(pg::node(list_nth(conditions, i)), plan().scan.scanrelid, &attributes);
            }
          }
          return attributes;
        }));
    std::vector<size_t> columns = gstore::planned_columns(store(), RowPlan::of(plan()).attributes);
    std::erase_if(columns, [&](size_t column) {
      return !std::binary_search(used.begin(), used.end(), column);
    });
    return columns;
  }

  const Var* variable_for(size_t column) const {
    return pg::call([&] {
      return makeVar(static_cast<int>(plan().scan.scanrelid), static_cast<AttrNumber>(column + 1),
                     store().columns[column].type, -1, InvalidOid, 0);
    });
  }

  std::optional<Shape> make_shape() override {
    Shape shape(channel::QueryMode::rows);
    bool is_whole = true;
    const List* const pushed = RowPlan::of(plan()).pushed;
    for (int i = 0; i < list_length(pushed); ++i) {
      const int position = list_nth_int(pushed, i);
      is_whole &= shape.add_condition(list_nth(standby_.scan_plan().qual, position));
      conditions_before_parameter_.resize(shape.inputs().parameters.size(), position);
    }
    for (const TargetEntry* const output : pg::items<TargetEntry>(standby_.plan()->targetlist)) {
      is_whole &= shape.add_output(output->expr);
      places_of_results_.push_back(store().columns.size() + places_of_results_.size());
    }
    conditions_before_parameter_.resize(shape.inputs().parameters.size(), conditions_.size());
    for (const size_t column : needed_columns()) {
      const bool is_on_device =
          scalar_of(store().columns[column].type) && shape.add_output(variable_for(column));
      (is_on_device ? places_of_results_ : columns_from_chunks_).push_back(column);
    }
    reads_chunks_ =
        !columns_from_chunks_.empty() ||
        list_member_int(RowPlan::of(plan()).attributes,
                        SelfItemPointerAttributeNumber - FirstLowInvalidHeapAttributeNumber);
    return is_whole ? std::optional(std::move(shape)) : std::nullopt;
  }

  void start() override {
    is_on_standby_ = shape() == nullptr;
    if (is_on_standby_) {
      standby_.start(0, gstore::RowReader::no_end);
    } else {
      select_from(0);
    }
  }

  void select_from(uint64_t row) { batches_ = Batches(rows_in_store(), shape()->results(), row); }

  void fetch(TupleTableSlot* slot) override {
    while (!is_on_standby_) {
      if (const query::SelectedRow* const row = batches_.next_row()) {
        if (row->verdict == query::Verdict::accepted
                ? deliver(*row, slot)
                : settle(row->row, query::pending_parameter_of(row->verdict), slot)) {
          return;
        }
      } else if (batches_.are_all_taken()) {
        return;
      } else if (!ask_device(batches_.next_window(),
                             [this](Answer answer) { batches_.take(std::move(answer)); })) {
        is_on_standby_ = true;
        standby_.start(batches_.position(), gstore::RowReader::no_end);
      }
      pg::check_for_interrupts();
    }
    take_from_standby(slot);
  }

  // Each of these three is false if it has no row to give.

  bool deliver(const query::SelectedRow& row, TupleTableSlot* slot) {
    if (reads_chunks_) {
      read_from_chunks(row.row, slot);
    } else {
      std::fill_n(slot->tts_isnull, store().columns.size(), true);
      ExecStoreVirtualTuple(slot);
    }
    const auto* const words = reinterpret_cast<const query::Word*>(&row + 1);
    for (size_t i = 0; i < places_of_results_.size(); ++i) {
      slot->tts_values[places_of_results_[i]] = words[i];
      slot->tts_isnull[places_of_results_[i]] = (row.nulls >> i & 1) != 0;
    }
    return !conditions_.has_local_before(conditions_.size()) ||
           pg::call([&] { return passes_local_conditions(slot); });
  }

  // Computing a parameter can raise an error or run a subquery, so it is done only for a row that
  // has met all the conditions before it. The kernel knows nothing of the local ones.
  bool settle(uint64_t row, unsigned parameter, TupleTableSlot* slot) {
    const bool is_waiting = parameters().is_pending(parameter);
    if (is_waiting && !conditions_.has_local_before(conditions_before_parameter_[parameter])) {
      parameters().compute(parameter);
      select_from(row);
      return false;
    }
    standby_.start(row, row + 1);
    const bool is_accepted = take_from_standby(slot);
    if (is_waiting && conditions_.met() >= conditions_before_parameter_[parameter]) {
      parameters().compute(parameter);
      select_from(row + 1);
    }
    return is_accepted;
  }

  bool take_from_standby(TupleTableSlot* slot) {
    TupleTableSlot* const outputs = standby_.next();
    if (outputs == nullptr) {
      return false;
    }
    copy_values(standby_.scanned_row(), slot, 0);
    copy_values(outputs, slot, store().columns.size());
    ExecStoreVirtualTuple(slot)->tts_tid = standby_.scanned_row()->tts_tid;
    return true;
  }

  void read_from_chunks(uint32_t row, TupleTableSlot* slot) {
    if (!chunks_) {
      chunks_.emplace(gstore::State(standby_.scan().store(), standby_.scan().snapshot()),
                      columns_from_chunks_);
    }
    chunks_->confine(row, gstore::RowReader::no_end);
    chunks_->next(slot);
  }

  // May raise.
  bool passes_local_conditions(TupleTableSlot* slot) const {
    ExprContext* const context = node_->ss.ps.ps_ExprContext;
    context->ecxt_scantuple = slot;
    if (conditions_.are_local_ones_met(context)) {
      return true;
    }
    InstrCountFiltered1(node_, 1);
    ExecClearTuple(slot);
    ResetExprContext(context);
    return false;
  }

  void explain_work(ExplainState* output) const override {
    explain_conditions(pushed_conditions(), output);
    explain_targets("Pushed Outputs", output);
  }

  Conditions conditions_;
  std::vector<size_t> conditions_before_parameter_;
  std::vector<size_t> places_of_results_;  // In the scan's slot.
  std::vector<size_t> columns_from_chunks_;
  bool reads_chunks_ = false;
  std::optional<gstore::RowReader> chunks_;
  Batches batches_;
  bool is_on_standby_ = false;
};

}  // namespace

std::unique_ptr<DeviceNode> DeviceNode::for_rows(ForeignScanState* node) {
  return std::make_unique<RowNode>(node);
}

}  // namespace plcuda::pushdown
