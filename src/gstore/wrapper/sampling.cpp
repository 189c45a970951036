// ANALYZE.
#include "gstore/row_reader.hpp"
#include "gstore/wrapper/routines.hpp"

extern "C" {
#include <common/pg_prng.h>
#include <executor/tuptable.h>
}

namespace plcuda::gstore {
namespace {

// Knuth's selection sampling, which keeps the rows in order.
int sample_rows(Relation table, int /*level*/, HeapTuple* sample, int wanted, double* live_rows,
                double* dead_rows) {
  return pg::boundary([=] {
    const std::shared_ptr<const Store> store = Store::open(table->rd_id, AccessShareLock);
    RowReader rows(State::as_of(store, snapshot_of_caller()), all_columns(*store));
    *live_rows = static_cast<double>(rows.state().totals().live_rows);
    *dead_rows = static_cast<double>(rows.state().totals().dead_rows);
    return pg::call([&] {
      TupleTableSlot* const slot = MakeSingleTupleTableSlot(table->rd_att, &TTSOpsVirtual);
      int taken = 0;
      for (double left = *live_rows; taken < wanted && rows.next(ExecClearTuple(slot)); --left) {
        CHECK_FOR_INTERRUPTS();
        if (pg_prng_double(&pg_global_prng_state) * left < wanted - taken) {
          sample[taken++] = ExecCopySlotHeapTuple(slot);
        }
      }
      ExecDropSingleTupleTableSlot(slot);
      return taken;
    });
  });
}

bool begin_analysis(Relation table, AcquireSampleRowsFunc* sample, BlockNumber* pages) {
  *sample = sample_rows;
  *pages = pg::boundary([table] {
    const Location location = Store::open(table->rd_id, AccessShareLock)->location();
    return totals_as_of(location, snapshot_of_caller()).bytes / BLCKSZ + 1;
  });
  return true;
}

}  // namespace

void add_sampling(FdwRoutine& routine) { routine.AnalyzeForeignTable = begin_analysis; }

}  // namespace plcuda::gstore
