#pragma once

#include "pg/postgres.hpp"

extern "C" {
#include <storage/itemptr.h>
}

namespace plcuda::gstore {

// A row's ctid. It holds for one snapshot.
struct RowId {
  static RowId from(const ItemPointerData& ctid) {
    return {ItemPointerGetBlockNumberNoCheck(&ctid), ItemPointerGetOffsetNumberNoCheck(&ctid) - 1U};
  }
  void store_in(ItemPointerData& ctid) const { ItemPointerSet(&ctid, chunk, row + 1); }

  size_t chunk;  // Its position among the chunks that have live rows.
  uint32_t row;
};

}  // namespace plcuda::gstore
