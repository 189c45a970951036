#include "pushdown/row_filter.hpp"

#include "gstore/row_reader.hpp"
#include "pg/lists.hpp"
#include "pg/relation.hpp"

extern "C" {
#include <executor/executor.h>
#include <nodes/makefuncs.h>
}

namespace plcuda::pushdown {
namespace {

// As in WHERE, a part that is NULL keeps the parts after it from being tested.
List* parts_of(const FilterValue& filter) {
  return pg::call([&] { return make_ands_implicit(&pg::as<Expr>(filter.condition)); });
}

Shape checked_shape(const FilterValue& filter) {
  filter.require_privileges();
  Shape shape(channel::QueryMode::mask);
  for (const Node* const part : pg::items<Node>(parts_of(filter))) {
    if (!shape.add_condition(part)) {
      throw Error(sqlstate::object_not_in_prerequisite_state,
                  "a function of the row filter can no longer run on the device");
    }
  }
  return shape;
}

void test_row(const FilterValue& filter, const gstore::SharedSnapshot& snapshot, uint32_t row) {
  const pg::OpenRelation table(filter.store->id, NoLock);
  ExprContext* const context = pg::call(CreateStandaloneExprContext);
  context->ecxt_scantuple = pg::call(
      [&] { return MakeSingleTupleTableSlot(CreateTupleDescCopy(table->rd_att), &TTSOpsVirtual); });
  gstore::RowReader rows(gstore::State(filter.store, snapshot), gstore::all_columns(*filter.store));
  rows.confine(row, gstore::RowReader::no_end);
  if (rows.next(context->ecxt_scantuple)) {
    pg::call([&, parts = parts_of(filter)] { ExecQual(ExecInitQual(parts, nullptr), context); });
  }
}

}  // namespace

RowFilter::RowFilter(Datum value)
    : value_(FilterValue::decode(value)), query_(checked_shape(value_), value_.store->id, nullptr) {
  query_.parameters().reset();
}

void RowFilter::raise_cause_of(const Error& failure, gstore::CallStores& stores) {
  const gstore::CallStores::Argument& given = stores.find(store()->id);
  if (failure.state() != channel::filter_failure || !given.key) {
    return;
  }
  if (const query::Obstacle obstacle = query_.run(stores, {}).head().obstacle; obstacle.exists()) {
    test_row(value_, given.snapshot, obstacle.row());
  }
}

}  // namespace plcuda::pushdown
