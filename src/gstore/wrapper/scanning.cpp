#include "gstore/locking.hpp"
#include "gstore/row_reader.hpp"
#include "gstore/wrapper/routines.hpp"
#include "gstore/writer.hpp"
#include "pg/memory.hpp"

extern "C" {
#include <commands/explain.h>
#include <executor/executor.h>
#include <utils/builtins.h>
}

namespace plcuda::gstore {
namespace {

class Scan {
 public:
  explicit Scan(ForeignScanState* node)
      : node_(node),
        store_(Store::open(RelationGetRelid(node->ss.ss_currentRelation), AccessShareLock)),
        columns_(columns_in(*store_, pg::call([this] { return planned_attributes(); }))) {
    // Now, since a cursor's first fetch may be in a subtransaction that it outlives.
    Writer::prepare_read(store_->id, node->ss.ps.state->es_snapshot);
  }

  // It starts at the first row, by when the statement's writer has its lock and its snapshot.
  bool next(TupleTableSlot* slot) {
    if (!std::exchange(started_, true)) {
      start();
    }
    return rows_ && rows_->next(slot);
  }

  void rewind() {
    if (rows_) {
      rows_->rewind();
    }
  }

  void explain(ExplainState* output) const {
    pg::call([&] {
      List* names = NIL;
      for (const size_t column : columns_) {
        names = lappend(names, pstrdup(quote_identifier(store_->columns[column].name.c_str())));
      }
      ExplainPropertyList("Columns Read", names, output);
    });
  }

 private:
  const ForeignScan& plan() const { return *reinterpret_cast<ForeignScan*>(node_->ss.ps.plan); }

  Bitmapset* planned_attributes() const {
    Bitmapset* attributes = nullptr;
    for (int i = 0; i < list_length(plan().fdw_private); ++i) {
      attributes = bms_add_member(attributes, list_nth_int(plan().fdw_private, i));
    }
    return attributes;
  }

  // FOR UPDATE and its kin lock the whole store, as a write does.
  void start() {
    EState* const statement = node_->ss.ps.state;
    SharedSnapshot snapshot = Writer::prepare_read(store_->id, statement->es_snapshot);
    const ExecRowMark* const mark = ExecFindRowMark(statement, plan().scan.scanrelid, true);
    if (mark != nullptr && mark->strength != LCS_NONE) {
      if (!lock_rows(*store_, mark->strength >= LCS_FORNOKEYUPDATE ? ExclusiveLock : ShareLock,
                     mark->waitPolicy)) {
        return;
      }
      snapshot = snapshot_after_lock(statement->es_snapshot);
    }
    rows_.emplace(State(store_, snapshot), columns_);
  }

  ForeignScanState* node_;
  std::shared_ptr<const Store> store_;
  std::vector<size_t> columns_;
  bool started_ = false;
  std::optional<RowReader> rows_;
};

Scan& scan_of(ForeignScanState* node) { return *static_cast<Scan*>(node->fdw_state); }

void begin(ForeignScanState* node, int /*flags*/) {
  node->fdw_state = pg::boundary([node] {
    return pg::hand_over(std::make_unique<Scan>(node), node->ss.ps.state->es_query_cxt);
  });
}

TupleTableSlot* iterate(ForeignScanState* node) {
  TupleTableSlot* const slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);
  pg::boundary([=] { scan_of(node).next(slot); });
  return slot;
}

}  // namespace

void add_scanning(FdwRoutine& routine) {
  routine.BeginForeignScan = begin;
  routine.IterateForeignScan = iterate;
  routine.ReScanForeignScan = [](ForeignScanState* node) { scan_of(node).rewind(); };
  routine.EndForeignScan = [](ForeignScanState* /*node*/) {};
  routine.ExplainForeignScan = [](ForeignScanState* node, ExplainState* output) {
    pg::boundary([=] { scan_of(node).explain(output); });
  };
}

}  // namespace plcuda::gstore
