// A backend's way to the keeper.
#pragma once

#include <functional>
#include <memory>

#include "channel/keeper_link.hpp"
#include "pg/descriptor_quota.hpp"

namespace plcuda::gstore {

// The images that are pinned through it stay until it goes.
struct KeeperConnection {
  explicit KeeperConnection(UniqueFd socket);

  pg::DescriptorQuota descriptor{1};
  channel::keeper::Link link;
  bool holds_pins = false;
};

// Null if no keeper is running.
std::unique_ptr<KeeperConnection> connect_to_keeper();

// Runs `work` on a new connection, starting a keeper if need be, and again if that one dies.
std::unique_ptr<KeeperConnection> with_keeper(const std::function<void(KeeperConnection&)>& work);

}  // namespace plcuda::gstore
