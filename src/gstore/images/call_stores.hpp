#pragma once

#include "gstore/images/keeper_connection.hpp"
#include "gstore/store.hpp"

namespace plcuda::gstore {

// The stores that one call of a function takes. A warm call only names their images to the worker.
class CallStores {
 public:
  struct Argument {
    std::shared_ptr<const Store> store;
    std::optional<channel::keeper::ImageKey> key;  // Empty if it has no rows.
  };

  // Checks privileges, and finds the state that the calling query sees.
  void add(Oid id);

  // After the last of those: chooses the one device for all their images. Empty if none has rows.
  std::optional<channel::DeviceId> place();

  // One that has been added.
  const Argument& find(Oid id) const;

  // For when the worker may find an image missing. They then stay as long as this object, or any
  // copy of the descriptor that this returns.
  int load_images();

 private:
  std::vector<Argument> arguments_;
  std::unique_ptr<KeeperConnection> pins_;
  int loads_ = 0;
};

}  // namespace plcuda::gstore
