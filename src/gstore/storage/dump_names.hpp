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
  int16 attribute = 0;  // 0 if there is none.
  Oid type = InvalidOid;
};

// Reads what dump_column() put at that position. Throws if the column now has another type.
RestoredColumn restored_column(Oid store, const pg::Texts& texts, size_t position);

Error invalid_dump();

}  // namespace plcuda::gstore::storage
