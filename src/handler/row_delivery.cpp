#include "handler/row_delivery.hpp"

extern "C" {
#include <executor/executor.h>
#include <utils/memutils.h>
#include <utils/tuplestore.h>
}

namespace plcuda::handler::row_delivery {
namespace {

ReturnSetInfo& set_info(FunctionCallInfo fcinfo) {
  return *reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
}

// Also for a scan that ends early, or starts again.
void drop_rows(Datum call_site) {
  CallSite& site = *reinterpret_cast<CallSite*>(DatumGetPointer(call_site));
  MemoryContextDelete(std::exchange(site.rows, nullptr)->memory());
}

}  // namespace

void require_set_context(FunctionCallInfo fcinfo) {
  if (fcinfo->resultinfo == nullptr || !IsA(fcinfo->resultinfo, ReturnSetInfo)) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("set-valued function called in context that cannot accept a set"));
  }
}

Datum one_record(Rows* rows, FunctionCallInfo fcinfo) {
  fcinfo->isnull = true;
  const Datum record =
      rows->count() != 0 ? rows->value_at(0, CallSite::of(fcinfo), &fcinfo->isnull) : 0;
  MemoryContextDelete(rows->memory());
  return record;
}

Datum whole_set(Rows* rows, FunctionCallInfo fcinfo) {
  ReturnSetInfo& info = set_info(fcinfo);
  MemoryContext caller = MemoryContextSwitchTo(info.econtext->ecxt_per_query_memory);
  info.returnMode = SFRM_Materialize;
  info.setDesc = CreateTupleDescCopy(rows->description());
  info.setResult =
      tuplestore_begin_heap((info.allowedModes & SFRM_Materialize_Random) != 0, false, work_mem);
  MemoryContextSwitchTo(caller);
  rows->store_all(info.setResult, CallSite::of(fcinfo));
  MemoryContextDelete(rows->memory());
  return 0;
}

// In FROM the rows end in a tuplestore either way, and filling it here saves a call for each.
Datum start_set(Rows* rows, FunctionCallInfo fcinfo) {
  ReturnSetInfo& info = set_info(fcinfo);
  if ((info.allowedModes & SFRM_Materialize_Preferred) != 0 ||
      (info.allowedModes & SFRM_ValuePerCall) == 0) {
    return whole_set(rows, fcinfo);
  }
  CallSite& site = CallSite::of(fcinfo);
  RegisterExprContextCallback(info.econtext, drop_rows, PointerGetDatum(&site));
  MemoryContextSetParent(rows->memory(), site.memory);
  site.rows = rows;
  site.next_row = 0;
  return next_row(fcinfo);
}

Datum next_row(FunctionCallInfo fcinfo) {
  CallSite& site = *static_cast<CallSite*>(fcinfo->flinfo->fn_extra);
  ReturnSetInfo& info = set_info(fcinfo);
  if (site.next_row < site.rows->count()) {
    info.isDone = ExprMultipleResult;
    return site.rows->value_at(site.next_row++, site, &fcinfo->isnull);
  }
  UnregisterExprContextCallback(info.econtext, drop_rows, PointerGetDatum(&site));
  drop_rows(PointerGetDatum(&site));
  info.isDone = ExprEndResult;
  PG_RETURN_NULL();
}

}  // namespace plcuda::handler::row_delivery
