// Gives Rows to the executor in the way that it prefers. These may raise.
#pragma once

#include "handler/call_site.hpp"
#include "handler/rows.hpp"

namespace plcuda::handler::row_delivery {

// Before the call.
void require_set_context(FunctionCallInfo fcinfo);

// Each takes the rows over, and returns what the function is to return.
Datum one_record(Rows* rows, FunctionCallInfo fcinfo);
Datum whole_set(Rows* rows, FunctionCallInfo fcinfo);
Datum start_set(Rows* rows, FunctionCallInfo fcinfo);

// While this is true, the executor calls only to get the next row.
inline bool is_in_progress(FunctionCallInfo fcinfo) {
  const auto* const site = static_cast<const CallSite*>(fcinfo->flinfo->fn_extra);
  return site != nullptr && site->rows != nullptr;
}
Datum next_row(FunctionCallInfo fcinfo);

}  // namespace plcuda::handler::row_delivery
