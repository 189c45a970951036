#include "gstore/wrapper/scan.hpp"
#include "gstore/locking.hpp"
#include "gstore/wrapper/routines.hpp"
#include "gstore/writer.hpp"
#include "pg/memory.hpp"
#include "pg/versions.hpp"

extern "C" {
#include <executor/executor.h>
#include <utils/builtins.h>
}

namespace plcuda::gstore {
namespace {

const ForeignScan& plan_of(const ForeignScanState* node) {
  return *reinterpret_cast<ForeignScan*>(node->ss.ps.plan);
}

void begin(ForeignScanState* node, int /*flags*/) {
  node->fdw_state = pg::boundary([node] {
    return pg::hand_over(std::make_unique<Scan>(node), node->ss.ps.state->es_query_cxt);
  });
}

TupleTableSlot* iterate(ForeignScanState* node) {
  TupleTableSlot* const slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);
  pg::boundary([=] { Scan::of(node).next(slot); });
  return slot;
}

void explain(ForeignScanState* node, ExplainState* output) {
  const Scan& scan = Scan::of(node);
  List* names = NIL;
  for (const size_t column : scan.columns()) {
    names = lappend(names, pstrdup(quote_identifier(scan.store()->columns[column].name.c_str())));
  }
  ExplainPropertyList("Columns Read", names, output);
}

}  // namespace

std::vector<size_t> planned_columns(const Store& store, const List* attributes) {
  return columns_in(store, pg::call([attributes] {
                      Bitmapset* set = nullptr;
                      for (int i = 0; i < list_length(attributes); ++i) {
                        set = bms_add_member(set, list_nth_int(attributes, i));
                      }
                      return set;
                    }));
}

Scan::Scan(ForeignScanState* node)
    : node_(node),
      store_(Store::open(RelationGetRelid(node->ss.ss_currentRelation), AccessShareLock)),
      columns_(planned_columns(*store_, plan_of(node).fdw_private)) {
  // Now, since a cursor's first fetch may be in a subtransaction that it outlives.
  Writer::prepare_read(store_->id, node->ss.ps.state->es_snapshot);
}

const SharedSnapshot& Scan::snapshot() {
  if (!snapshot_) {
    snapshot_ = lock_and_choose_snapshot();
  }
  return *snapshot_;
}

// FOR UPDATE and its kin lock the whole store, as a write does.
SharedSnapshot Scan::lock_and_choose_snapshot() const {
  EState* const statement = node_->ss.ps.state;
  SharedSnapshot snapshot = Writer::prepare_read(store_->id, statement->es_snapshot);
  const ExecRowMark* const mark = ExecFindRowMark(statement, plan_of(node_).scan.scanrelid, true);
  if (mark == nullptr || mark->strength == LCS_NONE) {
    return snapshot;
  }
  const LOCKMODE lock = mark->strength >= LCS_FORNOKEYUPDATE ? ExclusiveLock : ShareLock;
  return lock_rows(*store_, lock, mark->waitPolicy) ? snapshot_after_lock(statement->es_snapshot)
                                                    : nullptr;
}

bool Scan::next(TupleTableSlot* slot) {
  if (!is_positioned_) {
    if (!snapshot()) {
      return false;
    }
    if (!rows_) {
      rows_.emplace(State(store_, snapshot()), columns_);
    }
    rows_->confine(begin_, end_);
    is_positioned_ = true;
  }
  return rows_->next(slot);
}

void Scan::confine(uint64_t begin, uint64_t end) {
  begin_ = begin;
  end_ = end;
  rewind();
}

void add_scanning(FdwRoutine& routine) {
  routine.BeginForeignScan = begin;
  routine.IterateForeignScan = iterate;
  routine.ReScanForeignScan = [](ForeignScanState* node) { Scan::of(node).rewind(); };
  routine.EndForeignScan = [](ForeignScanState* /*node*/) {};
  routine.ExplainForeignScan = explain;
}

}  // namespace plcuda::gstore
