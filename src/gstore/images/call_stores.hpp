#pragma once

#include "channel/argument_writer.hpp"
#include "gstore/images/keeper_connection.hpp"
#include "gstore/store.hpp"

namespace plcuda::gstore {

// The stores that one call of a function takes. A warm call only names their images to the worker.
class CallStores {
 public:
  // Checks privileges, and finds the state that the calling query sees.
  void add(Oid id);

  // A NULL for an empty store.
  void write_argument(channel::ArgumentWriter& writer, Oid store) const;

  // For when the worker has found an image missing. They then stay as long as this object.
  void load_images();

 private:
  struct Argument {
    std::shared_ptr<const Store> store;
    channel::keeper::ImageKey key;
  };

  std::vector<Argument> arguments_;  // Those that have rows.
  std::unique_ptr<KeeperConnection> pins_;
  int loads_ = 0;
};

}  // namespace plcuda::gstore
