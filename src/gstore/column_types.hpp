// What storing a column has to know of its type. Each of these may raise.
#pragma once

#include <vector>

#include "gstore/format/segment.hpp"
#include "pg/guard.hpp"

namespace plcuda::gstore {

ValueLayout layout_of(Oid type);

// Whether its bytes mean the same in every database. Those of an enum or a row hold OIDs.
bool is_portable(Oid type);

// Whether its bytes may depend on the database's encoding.
bool may_hold_text(Oid type);

// Whether it is that domain, or a domain over it.
bool rests_on(Oid type, Oid domain);

// An attribute of a row type, on which the bytes of a value depend.
struct Field {
  Oid relation;
  Oid type;
  int16 number;
  int16 length;
  int32 alignment;

  // False if the attribute now has another type. Dropping it is no such change.
  bool is_unchanged() const;
};

// Adds those of every row type that the type is or contains.
void collect_fields(Oid type, std::vector<Field>& fields);

}  // namespace plcuda::gstore
