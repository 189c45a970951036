#include "gstore/images/call_stores.hpp"

#include "gstore/images/loading.hpp"
#include "gstore/privileges.hpp"
#include "settings/settings.hpp"

namespace plcuda::gstore {

void CallStores::add(Oid id) {
  std::shared_ptr<const Store> store = Store::open(id, AccessShareLock);
  require_select_on_all_columns(*store);
  const storage::Totals totals = totals_as_of(store->location(), snapshot_of_caller());
  if (totals.live_rows == 0) {
    arguments_.push_back({std::move(store), std::nullopt});
    return;
  }
  const channel::keeper::ImageKey key = image_key(*store, totals.version);
  if (key.device != channel::keeper::cpu_device && key.device != settings::device_id()) {
    throw Error(sqlstate::object_not_in_prerequisite_state,
                "table \"{}\" is pinned to GPU {}, and the function runs on GPU {}", store->name,
                key.device, settings::device_id())
        .hint("Change plcuda.device_id, or the table's option \"pinning\".");
  }
  arguments_.push_back({std::move(store), key});
}

const CallStores::Argument& CallStores::find(Oid id) const {
  return *std::find_if(arguments_.begin(), arguments_.end(),
                       [id](const Argument& argument) { return argument.store->id == id; });
}

void CallStores::load_images() {
  // A pinned image goes missing only with its keeper.
  constexpr int most_loads = 4;
  if (++loads_ > most_loads) {
    throw keeper_keeps_ending();
  }
  pins_ = with_keeper([this](KeeperConnection& keeper) {
    for (Argument& argument : arguments_) {
      if (!argument.key) {
        continue;
      }
      const State state = State::as_of(argument.store, snapshot_of_caller());
      argument.key->version = state.totals().version;
      pin_image(keeper, state);
    }
  });
}

}  // namespace plcuda::gstore
