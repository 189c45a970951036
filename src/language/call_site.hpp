#pragma once

#include "pg/guard.hpp"

extern "C" {
#include <nodes/execnodes.h>
}

namespace plcuda::language {

// What one place in a query remembers from row to row. It lives in that query's memory.
struct CallSite {
  // These may raise.
  static CallSite& of(FunctionCallInfo fcinfo);
  FmgrInfo* helper(Oid function);
  Datum coerce(Datum value, bool* is_null, Oid from, Oid to);

  MemoryContext memory;
  List* helpers;  // Of FmgrInfo.
  ExprState* coercion;
  ExprContext* coercion_context;
};

}  // namespace plcuda::language
