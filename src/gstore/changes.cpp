#include "gstore/changes.hpp"

#include "gstore/locking.hpp"

extern "C" {
#include <access/xact.h>
}

namespace plcuda::gstore {

void Changes::note() {
  last_command = GetCurrentCommandId(false);
  known_totals.reset();
}

std::map<Oid, Changes>& transaction_changes() {
  static std::map<Oid, Changes> changes;
  return changes;
}

Changes& begin_change(const Store& store) {
  const bool had_lock = holds_write_lock(store.id);
  lock_rows(store);
  Changes& changes = transaction_changes()[store.id];
  changes.note();
  if (!had_lock) {
    changes.locked_at = changes.last_command;
  }
  return changes;
}

}  // namespace plcuda::gstore
