#include "handler/call_result.hpp"

#include "handler/result.hpp"
#include "handler/row_delivery.hpp"

namespace plcuda::handler {

void CallResult::take(uint64_t word) {
  if (!signature_.outputs.empty()) {
    value_ = {.value = copy_result(word, signature_.outputs.front().value), .isnull = false};
  }
}

void CallResult::take(Bytes bytes) {
  if (signature_.returns_rows()) {
    rows_ = Rows::copy(bytes);
  } else {
    value_ = {.value = copy_result(bytes, signature_.outputs.front().value), .isnull = false};
  }
}

Datum CallResult::deliver(FunctionCallInfo fcinfo, Sets sets) {
  if (signature_.outputs.empty()) {
    PG_RETURN_VOID();
  }
  if (!signature_.returns_rows()) {
    value_ = accept_result(value_, signature_.outputs.front(), order_, fcinfo);
    fcinfo->isnull = value_.isnull;
    return value_.value;
  }
  Rows* const rows = rows_ != nullptr ? rows_ : Rows::copy({});
  rows->accept(signature_, order_, fcinfo);
  return pg::call([&] {
    if (!signature_.interface.returns_set) {
      return row_delivery::one_record(rows, fcinfo);
    }
    return sets == Sets::whole ? row_delivery::whole_set(rows, fcinfo)
                               : row_delivery::start_set(rows, fcinfo);
  });
}

}  // namespace plcuda::handler
