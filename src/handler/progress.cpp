// Progress goes into the last counters of the backend's status, which no command of PostgreSQL's
// uses. So it needs no shared memory of our own, and works inside COPY or CREATE INDEX too.
#include "handler/progress.hpp"

#include "pg/catalog.hpp"
#include "pg/result_rows.hpp"
#include "pg/versions.hpp"

extern "C" {
#include <pgstat.h>
}

namespace plcuda::handler {
namespace {

constexpr int call_counter = PGSTAT_NUM_PROGRESS_PARAM - 3;
constexpr int done_counter = call_counter + 1;
constexpr int total_counter = call_counter + 2;

// With the process's ID, since a new backend finds the counters as the last one left them.
int64 call_identity(int pid, Oid function) { return int64{pid} << 32 | function; }

bool is_visible(const PgBackendStatus& status) {
  return status.st_databaseid == MyDatabaseId && pg::may_see_activity_of(status.st_userid);
}

Datum show_progress(FunctionCallInfo fcinfo) {
  pg::ResultRows rows(fcinfo);
  const int backends = pg::call(pgstat_fetch_stat_numbackends);
  for (int i = 1; i <= backends; ++i) {
    const PgBackendStatus& status = *pg::call([i] { return &pg::backend_status(i); });
    const int64* const counters = status.st_progress_param;
    const auto function = static_cast<Oid>(counters[call_counter]);
    if (counters[call_counter] == call_identity(status.st_procpid, function) &&
        is_visible(status)) {
      rows.add({Int32GetDatum(status.st_procpid), pg::unless_zero(ObjectIdGetDatum(function)),
                Int64GetDatum(counters[done_counter]), Int64GetDatum(counters[total_counter])});
    }
  }
  return 0;
}

}  // namespace

void ShownProgress::update(channel::Progress progress) {
  const int counters[] = {call_counter, done_counter, total_counter};
  const int64 values[] = {call_identity(MyProcPid, function_), progress.done, progress.total};
  pgstat_progress_update_multi_param(std::size(counters), counters, values);
  is_shown_ = true;
}

ShownProgress::~ShownProgress() {
  if (is_shown_) {
    pgstat_progress_update_param(call_counter, 0);
  }
}

}  // namespace plcuda::handler

PLCUDA_EXPORT_FUNCTION(plcuda_show_progress, plcuda::handler::show_progress)
