#pragma once

#include "pg/postgres.hpp"

extern "C" {
#include <postmaster/bgworker.h>
}

namespace plcuda::pg {

// A worker that runs a function of this library once, on a standby too.
inline BackgroundWorker describe_worker(const char* name, const char* function) {
  BackgroundWorker worker{};
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS;
  worker.bgw_start_time = BgWorkerStart_ConsistentState;
  worker.bgw_restart_time = BGW_NEVER_RESTART;
  strlcpy(worker.bgw_name, name, BGW_MAXLEN);
  strlcpy(worker.bgw_type, name, BGW_MAXLEN);
  strlcpy(worker.bgw_library_name, "$libdir/plcuda", BGW_MAXLEN);
  strlcpy(worker.bgw_function_name, function, BGW_MAXLEN);
  return worker;
}

}  // namespace plcuda::pg
