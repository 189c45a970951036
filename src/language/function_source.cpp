// plcuda_function_source(regproc)
#include <cstring>

#include "language/procedure.hpp"

extern "C" {
#include <catalog/pg_language.h>
#include <utils/builtins.h>
}

namespace plcuda::language {
namespace {

// By its handler, since a language can be renamed. May raise.
bool is_plcuda(Oid language) {
  const Oid handler =
      GetSysCacheOid1(LANGOID, Anum_pg_language_lanplcallfoid, ObjectIdGetDatum(language));
  char* library = nullptr;
  char* symbol = nullptr;
  if (OidIsValid(handler)) {
    fmgr_symbol(handler, &library, &symbol);
  }
  return symbol != nullptr && std::strcmp(symbol, "plcuda_call_handler") == 0;
}

Datum function_source(FunctionCallInfo fcinfo) {
  const Oid function = PG_GETARG_OID(0);
  const Oid language = pg::FunctionTuple(function)->prolang;
  if (!pg::call([language] { return is_plcuda(language); })) {
    throw Error(sqlstate::wrong_object_type, "{} is not a PL/CUDA function",
                pg::function_signature(function));
  }
  const std::shared_ptr<const Procedure> procedure = Procedure::find(function);
  return pg::call([&] { return CStringGetTextDatum(procedure->as_is.program().source.c_str()); });
}

}  // namespace
}  // namespace plcuda::language

PLCUDA_EXPORT_FUNCTION(plcuda_function_source, plcuda::language::function_source)
