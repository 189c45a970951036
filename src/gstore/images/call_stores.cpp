#include "gstore/images/call_stores.hpp"

#include "gstore/images/loading.hpp"
#include "gstore/images/placement.hpp"
#include "gstore/writer.hpp"
#include "supervisor/services.hpp"

namespace plcuda::gstore {

void CallStores::add(const std::shared_ptr<const Store>& store) {
  add(store, Writer::prepare_read(store->id, snapshot_of_caller()));
}

void CallStores::add(const std::shared_ptr<const Store>& store, const SharedSnapshot& snapshot) {
  const storage::Totals totals = totals_with(store->location(), snapshot);
  Argument& added =
      arguments_.emplace_back(Argument{store, snapshot, totals.live_rows, std::nullopt});
  if (totals.live_rows != 0) {
    added.key = image_key(*added.store, totals.version, 0);
  }
}

// A pinned store decides, or else the first. The others get an image beside it.
std::optional<channel::DeviceId> CallStores::place() {
  const Argument* decider = nullptr;
  std::optional<channel::DeviceId> pinned;
  for (const Argument& argument : arguments_) {
    const std::optional<channel::DeviceId> its =
        argument.key ? pinned_device(*argument.store) : std::nullopt;
    if (its && pinned && its != pinned) {
      throw Error(sqlstate::object_not_in_prerequisite_state,
                  R"(tables "{}" and "{}" are pinned to different devices)", decider->store->name,
                  argument.store->name)
          .detail("One is on device {} and the other on device {}, and a call runs on one.",
                  channel::number_of(*pinned), channel::number_of(*its))
          .hint("Give them the same option \"pinning\", or drop it from one.");
    }
    if (argument.key && !pinned && (its || decider == nullptr)) {
      decider = &argument;
      pinned = its;
    }
  }
  if (decider == nullptr) {
    return std::nullopt;
  }
  const channel::DeviceId device = home_of(*decider->store, decider->key->version);
  for (Argument& argument : arguments_) {
    if (argument.key) {
      argument.key->device = device;
    }
  }
  return device;
}

bool CallStores::has(Oid id) const {
  return std::any_of(arguments_.begin(), arguments_.end(),
                     [id](const Argument& argument) { return argument.store->id == id; });
}

const CallStores::Argument& CallStores::find(Oid id) const {
  return *std::find_if(arguments_.begin(), arguments_.end(),
                       [id](const Argument& argument) { return argument.store->id == id; });
}

int CallStores::load_images() {
  // A pinned image goes missing only with its keeper.
  constexpr int most_loads = 4;
  if (++loads_ > most_loads) {
    throw supervisor::keeps_ending(supervisor::Service::keeper);
  }
  pins_ = with_keeper([this](KeeperConnection& keeper) {
    for (Argument& argument : arguments_) {
      if (!argument.key) {
        continue;
      }
      const State state(argument.store, argument.snapshot);
      argument.key->version = state.totals().version;
      pin_image(keeper, state, argument.key->device);
      forget_home(argument.store->id);
    }
  });
  return pins_->link.socket().get();
}

}  // namespace plcuda::gstore
