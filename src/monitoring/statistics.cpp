// plcuda.stat_functions and plcuda.stat_reset.
#include "pg/catalog.hpp"
#include "pg/result_rows.hpp"
#include "supervisor/dispatcher_connection.hpp"

namespace plcuda::monitoring {
namespace {

channel::Statistics& statistics() {
  supervisor::keep_dispatcher_running();
  return supervisor::known_board()->statistics;
}

Datum show_statistics(FunctionCallInfo fcinfo) {
  pg::ResultRows rows(fcinfo);
  for (const auto& [function, totals] : statistics().of_database(MyDatabaseId)) {
    if (!pg::function_exists(function)) {
      continue;
    }
    const auto milliseconds = [&spent = totals.nanoseconds](channel::Phase phase) {
      return Float8GetDatum(static_cast<double>(spent.at(static_cast<size_t>(phase))) / 1e6);
    };
    rows.add({ObjectIdGetDatum(function), UInt64GetDatum(totals.calls),
              UInt64GetDatum(totals.errors), milliseconds(channel::Phase::compile),
              milliseconds(channel::Phase::queue), milliseconds(channel::Phase::transfer),
              milliseconds(channel::Phase::run)});
  }
  return 0;
}

Datum reset_statistics(FunctionCallInfo /*fcinfo*/) {
  statistics().reset(MyDatabaseId);
  PG_RETURN_VOID();
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_show_statistics, show_statistics)
PLCUDA_EXPORT_FUNCTION(plcuda_stat_reset, reset_statistics)

}  // namespace plcuda::monitoring
