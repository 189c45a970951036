// Getting a state of a store onto a device.
#pragma once

#include "gstore/format/image_builder.hpp"
#include "gstore/images/keeper_connection.hpp"
#include "gstore/state.hpp"

namespace plcuda::gstore {

channel::keeper::ImageKey image_key(const Store& store, uint64_t version, channel::DeviceId device);

// Builds the image unless the keeper has it, and pins it. Returns its size.
uint64_t pin_image(KeeperConnection& keeper, const State& state, channel::DeviceId device);

// The same for the running query's state on the store's own device, without keeping the pin. 0 for
// an empty store.
uint64_t prewarm_image(Oid store);

// Builds a copy that belongs to the connection. The other columns look as if they were dropped.
channel::keeper::ImageHandle export_image(KeeperConnection& keeper, const State& state,
                                          std::span<const size_t> columns);

// The same bytes, for a target other than a device.
void write_image(const State& state, std::span<const size_t> columns, ImageTarget& target);

// It needs no device.
uint64_t image_bytes(const State& state);

}  // namespace plcuda::gstore
