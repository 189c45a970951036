// The executor's state for a node that runs on the device.
#pragma once

#include "pg/versions.hpp"
#include "pushdown/query.hpp"
#include "pushdown/standby.hpp"

namespace plcuda::pushdown {

class DeviceNode {
 public:
  static std::unique_ptr<DeviceNode> for_rows(ForeignScanState* node);
  static std::unique_ptr<DeviceNode> for_totals(ForeignScanState* node);
  static DeviceNode& of(ForeignScanState* node) {
    return *static_cast<DeviceNode*>(node->fdw_state);
  }

  explicit DeviceNode(ForeignScanState* node) : node_(node), standby_(node) {}
  virtual ~DeviceNode() = default;

  // Leaves the cleared slot as it is at the end.
  void next(TupleTableSlot* slot);
  void rescan() { is_started_ = false; }
  void end() { standby_.show(); }

  // May raise.
  void explain(ExplainState* output) const;

 protected:
  // Empty if the plan's functions are no longer what they were.
  virtual std::optional<Shape> make_shape() = 0;
  virtual void start() = 0;
  virtual void fetch(TupleTableSlot* slot) = 0;
  virtual void explain_work(ExplainState* output) const = 0;

  // Those of the standby's top node, and some of those of its scan.
  void explain_targets(const char* label, ExplainState* output) const;
  void explain_conditions(List* conditions, ExplainState* output) const;

  // Null if PostgreSQL is to do the work.
  const Shape* shape() const { return reason_.empty() ? &query_->shape() : nullptr; }
  ParameterValues& parameters() { return query_->parameters(); }
  uint64_t rows_in_store() const { return stores_.find(store().id).rows; }
  const gstore::Store& store() const { return *standby_.scan().store(); }

  // False if it could not, and PostgreSQL is to go on from there. `take` may find the answer
  // invalid.
  bool ask_device(Window window, const std::function<void(Answer)>& take);

  ForeignScanState* node_;
  Standby standby_;

 private:
  void prepare();
  void give_up(const Error& error);

  bool is_prepared_ = false;
  bool is_started_ = false;
  gstore::CallStores stores_;
  std::optional<Query> query_;
  std::string reason_;  // For doing without the device.
};

}  // namespace plcuda::pushdown
