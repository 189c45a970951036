#include "pg/text_arrays.hpp"

extern "C" {
#include <catalog/pg_type.h>
#include <utils/array.h>
#include <utils/builtins.h>
#include <utils/fmgroids.h>
}

namespace plcuda::pg {

Texts texts_of(Datum array) {
  Datum* values = nullptr;
  bool* nulls = nullptr;
  int count = 0;
  call([&] {
    deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &values, &nulls,
                      &count);
  });
  Texts texts(count);
  for (int i = 0; i < count; ++i) {
    if (!nulls[i]) {
      texts[i].emplace(VARDATA_ANY(values[i]), VARSIZE_ANY_EXHDR(values[i]));
    }
  }
  return texts;
}

Texts parse_texts(const char* literal) {
  return texts_of(call(
      [=] { return OidInputFunctionCall(F_ARRAY_IN, const_cast<char*>(literal), TEXTOID, -1); }));
}

const std::string& require_name(const std::optional<std::string>& name) {
  if (!name) {
    throw Error(sqlstate::null_value_not_allowed, "column name must not be null");
  }
  return *name;
}

char* format_texts(const Texts& texts) {
  return call([&] {
    ArrayBuildState* const array = initArrayResult(TEXTOID, CurrentMemoryContext, true);
    for (const std::optional<std::string>& item : texts) {
      accumArrayResult(array, item ? CStringGetTextDatum(item->c_str()) : 0, !item, TEXTOID,
                       CurrentMemoryContext);
    }
    return OidOutputFunctionCall(F_ARRAY_OUT, makeArrayResult(array, CurrentMemoryContext));
  });
}

}  // namespace plcuda::pg
