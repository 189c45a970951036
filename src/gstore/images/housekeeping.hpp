// What the keeper holds for this database. None of these starts a keeper.
#pragma once

#include <vector>

#include "gstore/images/keeper_connection.hpp"

namespace plcuda::gstore {

struct Inventory {
  std::vector<channel::keeper::StoreRecord> stores;
  std::vector<channel::keeper::ImageRecord> images;
};

Inventory take_inventory();

// Returns how many went. Those in use stay.
int evict_images(Oid store);

// The keeper cannot read the catalogs, so it is told which stores are gone and which are resident.
// This also finds what no trigger reports: a rolled-back CREATE, and DDL that a standby replays.
void reconcile_images(KeeperConnection& keeper);

// These are for DDL, which must succeed whatever state the keeper is in.
void reconcile_images();
void discard_images(Oid store);

}  // namespace plcuda::gstore
