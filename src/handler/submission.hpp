#pragma once

#include "pg/postgres.hpp"

extern "C" {
#include <nodes/nodes.h>
}

namespace plcuda::handler {

// plcuda.submit calls a function as the executor would, so that SECURITY DEFINER and SET apply.
// This, as the call's context, tells the handler not to wait.
struct Submission {
  static Submission* of(FunctionCallInfo fcinfo) {
    return fcinfo->context != nullptr && IsA(fcinfo->context, Invalid)
               ? reinterpret_cast<Submission*>(fcinfo->context)
               : nullptr;
  }

  NodeTag type = T_Invalid;
  Oid submitter = GetUserId();
  int64 id = 0;
};

}  // namespace plcuda::handler
