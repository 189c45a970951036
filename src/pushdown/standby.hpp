// Runs the ordinary plan that lies below a node of the device.
#pragma once

#include "gstore/wrapper/scan.hpp"

namespace plcuda::pushdown {

class Standby {
 public:
  // It is hidden from the node, and so from EXPLAIN, until it is needed.
  explicit Standby(ForeignScanState* node);
  void show() { outerPlanState(node_) = top_; }

  Plan* plan() const { return top_->plan; }
  PlanState& scan_state() const { return scan_->ss.ps; }
  const Plan& scan_plan() const { return *scan_->ss.ps.plan; }
  gstore::Scan& scan() const { return gstore::Scan::of(scan_); }

  // Over those rows of the image.
  void start(uint64_t begin, uint64_t end);

  // Null at the end.
  TupleTableSlot* next();

  // The row that the last result came from.
  TupleTableSlot* scanned_row() const { return scan_->ss.ss_ScanTupleSlot; }

 private:
  ForeignScanState* node_;
  PlanState* top_;
  ForeignScanState* scan_;
};

// Into the columns of a cleared slot from `first` on. Values by reference stay where they are.
void copy_values(const TupleTableSlot* virtual_tuple, TupleTableSlot* target, size_t first);

}  // namespace plcuda::pushdown
