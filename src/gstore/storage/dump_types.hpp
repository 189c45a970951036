// The types of the internal tables' columns that hold numbers in a database, and names in a dump.
#pragma once

#include "gstore/storage/versions.hpp"

namespace plcuda::gstore::storage {

// plcuda.gstore_slots
ByteBuffer encode_slots(Oid store, std::span<const Slot> slots);
std::vector<Slot> decode_slots(Bytes bytes);

// plcuda.gstore_values: a segment whose bytes hold OIDs. Its text is that of its values.
ByteBuffer encode_typed_segment(Oid store, Slot slot, const SegmentBuilder& values, uint32_t rows);
void decode_typed_segment(Bytes bytes, Oid type, uint32_t rows, Segment& segment);

// Stored bytes would be misread, because a type is not what it was when they were written.
Error type_has_changed();

}  // namespace plcuda::gstore::storage
