#include "pg/parsing.hpp"

extern "C" {
#include <nodes/makefuncs.h>
#include <utils/lsyscache.h>
}

namespace plcuda::pg {

void point_into_text(void* text) {
  if (const int position = geterrposition(); position > 0) {
    errposition(0);
    internalerrposition(position);
    internalerrquery(static_cast<const char*>(text));
  }
}

// makeConst() detoasts the value.
Const* make_constant(Oid type, NullableDatum value) {
  int16 length = 0;
  bool by_value = false;
  get_typlenbyval(type, &length, &by_value);
  return makeConst(type, -1, get_typcollation(type), length, value.value, value.isnull, by_value);
}

}  // namespace plcuda::pg
