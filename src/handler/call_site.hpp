#pragma once

#include "language/signature.hpp"

extern "C" {
#include <nodes/execnodes.h>
}

namespace plcuda::handler {

class Rows;

// What one place in a query remembers from row to row. It lives in that query's memory.
struct CallSite {
  // These may raise.
  static CallSite& of(FunctionCallInfo fcinfo);
  FmgrInfo* helper(Oid function);
  Datum coerce(Datum value, bool* is_null, const language::ResultType& type);

  MemoryContext memory;
  List* helpers;  // Of FmgrInfo.
  List* coercions;
  ExprContext* coercion_context;
  Rows* rows;  // A set that the executor is taking row by row.
  uint64 next_row;
};

}  // namespace plcuda::handler
