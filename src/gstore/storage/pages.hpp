// The bytes of a chunk, cut into rows that each fill a page. That needs a quarter of the index
// entries that TOAST would, and has no limit of 1 GB.
#pragma once

#include "gstore/storage/tables.hpp"

namespace plcuda::gstore::storage {

// Stores the parts as one stream.
void write_pages(Location location, uint64_t chunk_id, std::span<const Bytes> parts,
                 CommandId command);

// A typed segment has a row to itself.
void write_typed_page(Location location, uint64_t chunk_id, size_t slot, Bytes value,
                      CommandId command);

struct PageReader {
  void read(uint64_t chunk_id, uint64_t offset, std::span<std::byte> target) const;
  void read_typed(uint64_t chunk_id, size_t slot, const std::function<void(Bytes)>& use) const;

  Location location;
  Snapshot snapshot;
  bool is_bulk;
};

void remove_pages(Location location, uint64_t chunk_id);

}  // namespace plcuda::gstore::storage
