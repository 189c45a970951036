#include "async/given_call.hpp"

#include "pg/values.hpp"

extern "C" {
#include <funcapi.h>
}

namespace plcuda::async {

GivenCall::GivenCall(FunctionCallInfo fcinfo, int position) {
  if (PG_ARGISNULL(position)) {
    throw Error(sqlstate::null_value_not_allowed, "the name of a function cannot be NULL");
  }
  function = pg::string_of(PG_GETARG_DATUM(position));
  bool is_quoted = false;
  for (const char c : function) {
    is_quoted = is_quoted != (c == '"');
    is_signature = is_signature || (c == '(' && !is_quoted);
  }
  if (PG_NARGS() == position + 1) {
    return;
  }

  Datum* values = nullptr;
  Oid* types = nullptr;
  bool* nulls = nullptr;
  const int count = pg::call(
      [&] { return extract_variadic_args(fcinfo, position + 1, false, &values, &types, &nulls); });
  if (count < 0) {
    throw Error(sqlstate::null_value_not_allowed, "a VARIADIC array of arguments cannot be NULL");
  }
  if (count > FUNC_MAX_ARGS) {
    throw Error(sqlstate::program_limit_exceeded, "a function takes at most {} arguments",
                FUNC_MAX_ARGS);
  }
  for (int i = 0; i < count; ++i) {
    arguments.push_back({types[i], {values[i], nulls[i]}});
  }
}

}  // namespace plcuda::async
