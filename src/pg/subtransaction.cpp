#include "pg/subtransaction.hpp"

extern "C" {
#include <access/xact.h>
#include <utils/resowner.h>
}

namespace plcuda::pg {

ErrorData* try_in_subtransaction(const std::function<void()>& work) {
  MemoryContext memory = CurrentMemoryContext;
  ResourceOwner owner = CurrentResourceOwner;
  const auto finish = [&](void (*end)()) {
    call(end);
    MemoryContextSwitchTo(memory);
    CurrentResourceOwner = owner;
  };
  call([] { BeginInternalSubTransaction(nullptr); });
  MemoryContextSwitchTo(memory);
  ErrorData* error = nullptr;
  call([&] {
    PG_TRY();
    { boundary(std::cref(work)); }
    PG_CATCH();
    {
      // Not as pg::call would: its copy would go with the subtransaction.
      MemoryContextSwitchTo(memory);
      error = CopyErrorData();
      FlushErrorState();
    }
    PG_END_TRY();
  });
  finish(error != nullptr ? RollbackAndReleaseCurrentSubTransaction : ReleaseCurrentSubTransaction);
  return error;
}

}  // namespace plcuda::pg
