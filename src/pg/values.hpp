// Reading variable-length values in whatever form they come.
#pragma once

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
