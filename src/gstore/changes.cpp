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
  lock_rows(store);
  Changes& changes = transaction_changes()[store.id];
  changes.note();
  return changes;
}

}  // namespace plcuda::gstore
