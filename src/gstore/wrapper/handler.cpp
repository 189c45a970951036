#include "gstore/wrapper/routines.hpp"
#include "pushdown/routines.hpp"

namespace plcuda::gstore {
namespace {

Datum handler(FunctionCallInfo /*fcinfo*/) {
  FdwRoutine* const routine = pg::call([] { return makeNode(FdwRoutine); });
  add_planning(*routine);
  add_scanning(*routine);
  add_modifying(*routine);
  add_sampling(*routine);
  pushdown::extend(*routine);
  PG_RETURN_POINTER(routine);
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_gstore_handler, handler)

}  // namespace plcuda::gstore
