// The SQL functions that look at asynchronous calls, wait for them and collect them.
#include "async/calls.hpp"
#include "pg/result_rows.hpp"

extern "C" {
#include <catalog/pg_type.h>
}

namespace plcuda::async {
namespace {

bool is_finished(const Call* call) { return call->slot().is_finished(); }
bool has_succeeded(const Call* call) { return call->slot().state == Slot::State::done; }

const Call& finished_call(int64 id) {
  const Call& call = find(id);
  wait_until([&] { return is_finished(&call); });
  return call;
}

std::vector<const Call*> listed_calls(FunctionCallInfo fcinfo) {
  if (PG_ARGISNULL(0)) {
    return visible_calls();
  }
  Datum* ids = nullptr;
  int count = 0;
  pg::call([&] {
    deconstruct_array(PG_GETARG_ARRAYTYPE_P(0), INT8OID, sizeof(int64), true, TYPALIGN_DOUBLE, &ids,
                      nullptr, &count);
  });
  std::vector<const Call*> calls;
  for (const Datum id : std::span(ids, count)) {
    calls.push_back(&find(DatumGetInt64(id)));
  }
  return calls;
}

Datum probe(FunctionCallInfo fcinfo) { PG_RETURN_BOOL(is_finished(&find(PG_GETARG_INT64(0)))); }

Datum wait_for_one(FunctionCallInfo fcinfo) {
  PG_RETURN_BOOL(has_succeeded(&finished_call(PG_GETARG_INT64(0))));
}

Datum wait_for_any(FunctionCallInfo fcinfo) {
  std::vector<const Call*> calls = listed_calls(fcinfo);
  if (calls.empty()) {
    PG_RETURN_NULL();
  }
  wait_until([&] { return std::any_of(calls.begin(), calls.end(), is_finished); });
  std::erase_if(calls, std::not_fn(is_finished));
  const auto is_earlier = [](const Call* a, const Call* b) {
    return a->slot().finished_at < b->slot().finished_at;
  };
  PG_RETURN_INT64((*std::min_element(calls.begin(), calls.end(), is_earlier))->id);
}

Datum wait_for_all(FunctionCallInfo fcinfo) {
  const std::vector<const Call*> calls = listed_calls(fcinfo);
  wait_until([&] { return std::all_of(calls.begin(), calls.end(), is_finished); });
  PG_RETURN_BOOL(std::all_of(calls.begin(), calls.end(), has_succeeded));
}

Datum cancel_call(FunctionCallInfo fcinfo) {
  const Call& call = find(PG_GETARG_INT64(0));
  cancel(call);
  PG_RETURN_BOOL(call.slot().state == Slot::State::cancelled);
}

void add_error_context(void* text) { errcontext("%s", static_cast<const char*>(text)); }

// For plcuda.result and plcuda.result_rows.
Datum result(FunctionCallInfo fcinfo) {
  if (PG_ARGISNULL(0)) {
    throw Error(sqlstate::null_value_not_allowed, "the ID of a call cannot be NULL");
  }
  const Call& call = finished_call(PG_GETARG_INT64(0));
  const std::string where =
      fmt::format("asynchronous call {} of {}{}", call.id, call.function,
                  call.server.empty() ? "" : fmt::format(" on server \"{}\"", call.server));
  // The guard takes it off again, after a boundary has put it into any error.
  return pg::call([&] {
    ErrorContextCallback context{error_context_stack, add_error_context,
                                 const_cast<char*>(where.c_str())};
    error_context_stack = &context;
    const Datum value = pg::boundary([&] { return collect(call, fcinfo); });
    error_context_stack = context.previous;
    return value;
  });
}

Datum show_calls(FunctionCallInfo fcinfo) {
  constexpr std::array state_names{"queued", "running", "done", "failed", "cancelled"};
  pg::ResultRows rows(fcinfo);
  for (const Call* const call : visible_calls()) {
    const Slot::State state = call->slot().state;
    const std::optional<Error> failure =
        state > Slot::State::done ? std::optional(call->slot().failure.load()) : std::nullopt;
    rows.add(
        {Int64GetDatum(call->id), pg::text_or_null(call->function), pg::text_or_null(call->server),
         pg::text_or_null(state_names.at(static_cast<size_t>(state))),
         pg::text_or_null(failure ? failure->state().data() : ""),
         pg::text_or_null(failure ? failure->message() : ""), Int64GetDatum(call->submitted_at)});
  }
  return 0;
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_probe, probe)
PLCUDA_EXPORT_FUNCTION(plcuda_wait, wait_for_one)
PLCUDA_EXPORT_FUNCTION(plcuda_wait_any, wait_for_any)
PLCUDA_EXPORT_FUNCTION(plcuda_wait_all, wait_for_all)
PLCUDA_EXPORT_FUNCTION(plcuda_cancel, cancel_call)
PLCUDA_EXPORT_FUNCTION(plcuda_result, result)
PLCUDA_EXPORT_FUNCTION(plcuda_show_calls, show_calls)

}  // namespace plcuda::async
