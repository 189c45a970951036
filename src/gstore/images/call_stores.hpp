#pragma once

#include "gstore/images/keeper_connection.hpp"
#include "gstore/snapshots.hpp"
#include "gstore/store.hpp"

namespace plcuda::gstore {

// The stores that one call takes. A warm call only names their images to the worker.
class CallStores {
 public:
  struct Argument {
    std::shared_ptr<const Store> store;
    SharedSnapshot snapshot;
    int64_t rows;
    std::optional<channel::keeper::ImageKey> key;  // Empty if it has no rows.
  };

  // These check no privileges. Without a snapshot, it is the state that the calling query sees.
  void add(const std::shared_ptr<const Store>& store);
  void add(const std::shared_ptr<const Store>& store, const SharedSnapshot& snapshot);

  // After the last of those: chooses the one device for all their images. Empty if none has rows.
  std::optional<channel::DeviceId> place();

  bool empty() const { return arguments_.empty(); }
  bool has(Oid id) const;

  // One that has been added.
  const Argument& find(Oid id) const;

  // For when the worker may find an image missing. They then stay as long as this object, or any
  // copy of the descriptor that this returns.
  int load_images();
  void unpin_images() { pins_.reset(); }

 private:
  std::vector<Argument> arguments_;
  std::unique_ptr<KeeperConnection> pins_;
  int loads_ = 0;
};

}  // namespace plcuda::gstore
