// Between PostgreSQL's values and those of a segment.
#pragma once

#include "gstore/store.hpp"

namespace plcuda::gstore {

// A value by reference points into the segment.
inline Datum datum_at(const Segment& segment, uint32_t row, bool by_value) {
  const std::byte* const address = segment.address(row);
  if (!by_value) {
    return PointerGetDatum(address);
  }
  switch (segment.summary().value_size) {
    case 1:
      return CharGetDatum(load<char>(address));
    case 2:
      return Int16GetDatum(load<int16>(address));
    case 4:
      return Int32GetDatum(load<int32>(address));
    default:
      return load<Datum>(address);
  }
}

// Takes a value in any form, and stores it as the column asks. May raise.
void add_datum(SegmentBuilder& segment, const Column& column, NullableDatum value);

}  // namespace plcuda::gstore
