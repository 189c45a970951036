// Reading variable-length values in whatever form they come, and making them.
#pragma once

#include "base/bytes.hpp"
#include "pg/guard.hpp"

extern "C" {
#include <utils/array.h>
}

namespace plcuda::pg {

// The datum's bytes with a four-byte header. The guard is paid for only if there is work to do.
inline varlena* detoast(Datum datum) {
  auto* value = reinterpret_cast<varlena*>(DatumGetPointer(datum));
  return VARATT_IS_EXTENDED(value) ? call([=] { return pg_detoast_datum(value); }) : value;
}

// Of a text or a bytea.
inline std::string string_of(Datum datum) {
  const varlena* const value = detoast(datum);
  return {VARDATA(value), VARSIZE(value) - VARHDRSZ};
}

inline Datum make_varlena(Bytes contents) {
  void* const value = call([&] { return palloc(VARHDRSZ + contents.size()); });
  SET_VARSIZE(value, VARHDRSZ + contents.size());
  std::copy(contents.begin(), contents.end(), reinterpret_cast<std::byte*>(VARDATA(value)));
  return PointerGetDatum(value);
}

// Null unless the array is in the form in which PL/pgSQL keeps its variables.
inline const ExpandedArrayHeader* as_expanded(Datum array) {
  return VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(array))
             ? reinterpret_cast<const ExpandedArrayHeader*>(DatumGetEOHP(array))
             : nullptr;
}

// Until it is modified, an expanded array keeps the flat one that it was made from.
inline Datum flat_if_at_hand(Datum array) {
  const ExpandedArrayHeader* expanded = as_expanded(array);
  return expanded != nullptr && expanded->fvalue != nullptr ? PointerGetDatum(expanded->fvalue)
                                                            : array;
}

}  // namespace plcuda::pg
