// A store as the catalogs define it.
#pragma once

#include <memory>

#include "gstore/format/image_plan.hpp"
#include "gstore/options.hpp"
#include "pg/guard.hpp"

extern "C" {
#include <storage/lockdefs.h>
}

namespace plcuda::gstore {

// Enough to find a store's rows.
struct Location {
  Oid store;
  bool durable;
};

// `type` is the base type of a domain, and 0 for a dropped column.
struct Column : ImageColumn {
  bool is_dropped() const { return !OidIsValid(type); }

  Oid declared_type;
  bool is_typed;  // It is stored with its type, which a dump needs to write it out as text.
  std::optional<std::string> query_column;
};

struct Store {
  // Locks it until the transaction ends. Throws if it is no store, or this server cannot read it.
  static std::shared_ptr<const Store> open(Oid id, LOCKMODE lock);

  Location location() const { return {id, options.durable}; }

  // Its position in `columns`. Throws if there is none.
  size_t find_column(std::string column) const;

  Oid id;
  std::string name;
  TableOptions options;
  std::vector<Column> columns;  // By attribute number, less one.
  uint64_t layout_hash;         // Of all that an image shows of the columns.
};

// These take no lock.
bool is_store(Oid relation);
void require_store(Oid relation);

struct ListedStore {
  Location location;
  bool resident;
};
std::vector<ListedStore> list_stores();

// False for a store that is not durable, on a standby.
bool is_readable(Location location);

}  // namespace plcuda::gstore
