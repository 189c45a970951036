// plcuda_function_source(regproc)
#include "language/procedure.hpp"

extern "C" {
#include <utils/builtins.h>
}

namespace plcuda::language {
namespace {

Datum function_source(FunctionCallInfo fcinfo) {
  const Oid function = PG_GETARG_OID(0);
  if (!Procedure::is_in_our_language(function)) {
    throw Error(sqlstate::wrong_object_type, "{} is not a PL/CUDA function",
                pg::function_signature(function));
  }
  const std::shared_ptr<const Procedure> procedure = Procedure::find(function);
  return pg::call([&] { return CStringGetTextDatum(procedure->as_is.program().source.c_str()); });
}

}  // namespace
}  // namespace plcuda::language

PLCUDA_EXPORT_FUNCTION(plcuda_function_source, plcuda::language::function_source)
