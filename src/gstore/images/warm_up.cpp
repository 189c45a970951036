// A background worker can open one database, so one lists them and starts another for each in turn.
#include "gstore/images/warm_up.hpp"

#include "gstore/images/loading.hpp"
#include "pg/background_worker.hpp"
#include "pg/messages.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/pg_database.h>
#include <tcop/tcopprot.h>
}

namespace plcuda::gstore {
namespace {

BackgroundWorker describe_warm_up(Oid database) {
  BackgroundWorker worker = pg::describe_worker("plcuda warm-up", "plcuda_warm_up_main");
  worker.bgw_flags |= BGWORKER_BACKEND_DATABASE_CONNECTION;
  worker.bgw_main_arg = ObjectIdGetDatum(database);
  return worker;
}

// An error is logged, and ends only that transaction.
template <class Work>
void in_transaction(Work work) {
  MemoryContext outside = CurrentMemoryContext;
  PG_TRY();
  {
    StartTransactionCommand();
    PushActiveSnapshot(GetTransactionSnapshot());
    pg::boundary(work);
    PopActiveSnapshot();
    CommitTransactionCommand();
  }
  PG_CATCH();
  {
    EmitErrorReport();
    AbortCurrentTransaction();
    FlushErrorState();
  }
  PG_END_TRY();
  MemoryContextSwitchTo(outside);
}

void warm_all_databases() {
  std::vector<Oid> databases;
  in_transaction([&] {
    pg::search_catalog({DatabaseRelationId}, [&](HeapTuple row, TupleDesc /*columns*/) {
      const auto& database = pg::form_of<FormData_pg_database>(row);
      // A connection to a template would keep CREATE DATABASE waiting.
      if (database.datallowconn && !database.datistemplate) {
        databases.push_back(database.oid);
      }
    });
  });
  for (const Oid database : databases) {
    BackgroundWorker worker = describe_warm_up(database);
    worker.bgw_notify_pid = MyProcPid;
    BackgroundWorkerHandle* handle = nullptr;
    if (pg::call([&] { return RegisterDynamicBackgroundWorker(&worker, &handle); })) {
      pg::call([&] { WaitForBackgroundWorkerShutdown(handle); });
    } else {
      pg::report(WARNING, Error(sqlstate::insufficient_resources,
                                "could not load the resident tables of database {}", database)
                              .hint("Raise max_worker_processes."));
    }
  }
}

void warm_this_database() {
  std::vector<ListedStore> stores;
  in_transaction([&] { stores = list_stores(); });
  for (const ListedStore& store : stores) {
    if (store.resident && is_readable(store.location)) {
      in_transaction([&] { prewarm_image(store.location.store); });
    }
  }
}

}  // namespace

void register_warm_up() {
  BackgroundWorker worker = describe_warm_up(InvalidOid);
  RegisterBackgroundWorker(&worker);
}

extern "C" PGDLLEXPORT void plcuda_warm_up_main(Datum database) {
  pqsignal(SIGTERM, die);
  BackgroundWorkerUnblockSignals();
  BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(database), InvalidOid, 0);
  pg::boundary(OidIsValid(DatumGetObjectId(database)) ? warm_this_database : warm_all_databases);
}

}  // namespace plcuda::gstore
