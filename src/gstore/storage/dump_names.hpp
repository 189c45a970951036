// How a dump names stores and columns, whose numbers differ after a restore.
#pragma once

#include <optional>
#include <string>

#include "pg/text_arrays.hpp"

namespace plcuda::gstore::storage {

// These two read the catalogs as of the running query. pg_dump locks no foreign table, so one may
// have been renamed or dropped since its definition was written out.
std::optional<std::string> dumped_store_name(Oid store);

// Appends the column's name and type, or two NULLs if it is dropped. Returns whether it exists.
bool dump_column(Oid store, int attribute, Oid type, pg::Texts& texts);

// 0 if there is no such store, as when the dump left it out. Logical replication gets an error.
Oid restored_store(const std::optional<std::string>& name);

struct RestoredColumn {
  int16 attribute = 0;    // 0 if there is none.
  Oid type = InvalidOid;  // 0 if the dump does not fit, which makes readers refuse the store.
};

// Reads what dump_column() put at that position. If the store lacks the column, another stands in
// for it without a type, so that the values do not vanish in silence.
RestoredColumn restored_column(Oid store, const pg::Texts& texts, size_t position);

Error invalid_dump();

}  // namespace plcuda::gstore::storage
