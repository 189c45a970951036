#include "gstore/images/housekeeping.hpp"

#include <map>

#include "base/memory_file.hpp"
#include "gstore/format/checks.hpp"
#include "gstore/store.hpp"
#include "pg/messages.hpp"

extern "C" {
#include <storage/lmgr.h>
}

namespace plcuda::gstore {
namespace {

using namespace channel::keeper;

Request about(Request::Kind kind, Oid store) {
  return {.kind = kind,
          .key = {.store = {MyDatabaseId, store}, .device = 0, .version = 0, .layout = 0}};
}

Inventory list(KeeperConnection& keeper) {
  const Answer answer = keeper.link.exchange(about(Request::Kind::list, InvalidOid));
  const FileMapping file(answer.attachment, FileMapping::Access::read);
  ByteReader records(file.bytes());
  Inventory inventory;
  while (inventory.stores.size() < answer.count) {
    inventory.stores.push_back(records.take<StoreRecord>());
  }
  while (!records.rest().empty()) {
    inventory.images.push_back(records.take<ImageRecord>());
  }
  return inventory;
}

// A store that another transaction is creating is not in our catalogs either, but it is locked.
bool is_gone(Oid store) {
  if (!pg::call([store] { return ConditionalLockRelationOid(store, AccessShareLock); })) {
    return false;
  }
  const bool gone = !is_store(store);
  pg::call([store] { UnlockRelationOid(store, AccessShareLock); });
  return gone;
}

// A keeper that ends meanwhile holds nothing.
template <class Work>
void if_keeper_runs(Work work) {
  try {
    if (const std::unique_ptr<KeeperConnection> keeper = connect_to_keeper()) {
      work(*keeper);
    }
  } catch (const Gone&) {
    return;
  }
}

template <class Work>
void if_keeper_answers(Work work) {
  try {
    if_keeper_runs([&](KeeperConnection& keeper) {
      keeper.link.limit_patience(std::chrono::seconds(2));
      work(keeper);
    });
  } catch (const Error& error) {
    pg::report(LOG, error);
  }
}

}  // namespace

Inventory take_inventory() {
  Inventory inventory;
  if_keeper_runs([&](KeeperConnection& keeper) {
    reconcile_images(keeper);
    inventory = list(keeper);
  });
  return inventory;
}

int evict_images(Oid store) {
  uint64_t count = 0;
  if_keeper_runs([&](KeeperConnection& keeper) {
    count = keeper.link.exchange(about(Request::Kind::evict, store)).count;
  });
  return static_cast<int>(count);
}

void reconcile_images(KeeperConnection& keeper) {
  const Inventory inventory = list(keeper);
  std::map<Oid, bool> is_resident;
  for (const ListedStore& store : list_stores()) {
    is_resident[store.location.store] = store.resident;
  }
  for (const StoreRecord& record : inventory.stores) {
    const auto defined = is_resident.find(record.table);
    if (defined == is_resident.end() && is_gone(record.table)) {
      keeper.link.exchange(about(Request::Kind::forget, record.table));
    } else if (defined != is_resident.end() && defined->second != record.resident) {
      Request request = about(Request::Kind::set_resident, record.table);
      request.resident = defined->second;
      keeper.link.exchange(request);
    }
  }
}

void reconcile_images() {
  if_keeper_answers([](KeeperConnection& keeper) { reconcile_images(keeper); });
}

void discard_images(Oid store) {
  if_keeper_answers([store](KeeperConnection& keeper) {
    keeper.link.exchange(about(Request::Kind::evict, store));
  });
}

}  // namespace plcuda::gstore
