#include "gstore/images/placement.hpp"

#include <map>

#include "gstore/images/housekeeping.hpp"
#include "settings/device.hpp"

namespace plcuda::gstore {
namespace {

using channel::DeviceId;

struct Home {
  uint64_t version;
  DeviceId device;
};

// So that a warm call asks the keeper nothing.
std::map<Oid, Home> known_homes;

DeviceId find_home(Oid store, channel::DeviceRange devices) {
  std::vector<uint64_t> bytes(devices.count);
  std::optional<channel::keeper::ImageRecord> latest;
  for (const channel::keeper::ImageRecord& image : take_inventory().images) {
    if (!devices.holds(image.device)) {
      continue;
    }
    bytes[channel::number_of(image.device)] += image.bytes;
    if (image.table == store && !image.exported &&
        (!latest || image.idle_time < latest->idle_time)) {
      latest = image;
    }
  }
  return latest ? latest->device
                : devices.at(static_cast<int>(std::min_element(bytes.begin(), bytes.end()) -
                                              bytes.begin()));
}

}  // namespace

std::optional<DeviceId> pinned_device(const Store& store) {
  return store.options.pinning ? settings::numbered_device(*store.options.pinning) : std::nullopt;
}

DeviceId home_of(const Store& store, uint64_t version) {
  if (const std::optional<DeviceId> pinned = pinned_device(store)) {
    return *pinned;
  }
  if (const std::optional<DeviceId> fixed = settings::fixed_device()) {
    return *fixed;
  }
  const channel::DeviceRange devices = settings::devices();
  if (const auto known = known_homes.find(store.id); known != known_homes.end() &&
                                                     known->second.version == version &&
                                                     devices.holds(known->second.device)) {
    return known->second.device;
  }
  const DeviceId device = find_home(store.id, devices);
  known_homes[store.id] = {version, device};
  return device;
}

void forget_home(Oid store) { known_homes.erase(store); }

}  // namespace plcuda::gstore
