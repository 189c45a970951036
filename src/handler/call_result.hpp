#pragma once

#include "base/bytes.hpp"
#include "handler/rows.hpp"

namespace plcuda::handler {

// What a call gave, on its way to the executor. It is NULL, or no rows, until it takes something.
class CallResult {
 public:
  CallResult(const language::Signature& signature, language::MatrixOrder order)
      : signature_(signature), order_(order) {}

  void take(uint64_t word);
  void take(Bytes bytes);

  // Checks it, and returns what the SQL function is to return. A set may come a row at a time only
  // from the call handler, which knows how to go on.
  enum class Sets { as_preferred, whole };
  Datum deliver(FunctionCallInfo fcinfo, Sets sets);

 private:
  const language::Signature& signature_;
  language::MatrixOrder order_;
  NullableDatum value_{.value = 0, .isnull = true};
  Rows* rows_ = nullptr;
};

}  // namespace plcuda::handler
