// Which device a store's image belongs on.
#pragma once

#include "channel/device.hpp"
#include "gstore/store.hpp"

namespace plcuda::gstore {

// What its options demand. A single CPU device stands in for any GPU.
std::optional<channel::DeviceId> pinned_device(const Store& store);

// That, or else the one that the settings name, or that has an image of it, or that has the fewest
// bytes of this database's images.
channel::DeviceId home_of(const Store& store, uint64_t version);

// Its image has turned out to be missing, and may be on another device by now.
void forget_home(Oid store);

}  // namespace plcuda::gstore
