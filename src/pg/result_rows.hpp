#pragma once

#include <optional>
#include <string_view>

#include "pg/values.hpp"

extern "C" {
#include <funcapi.h>
}

namespace plcuda::pg {

// The rows that a function returns, with the columns that its declaration gives.
class ResultRows {
 public:
  explicit ResultRows(FunctionCallInfo fcinfo)
      : result_(reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo)) {
    call([fcinfo] { InitMaterializedSRF(fcinfo, 0); });
  }

  template <size_t Count>
  void add(const std::optional<Datum> (&row)[Count]) {
    Datum values[Count];
    bool nulls[Count];
    for (size_t i = 0; i < Count; ++i) {
      values[i] = row[i].value_or(0);
      nulls[i] = !row[i];
    }
    call([&] { tuplestore_putvalues(result_->setResult, result_->setDesc, values, nulls); });
  }

 private:
  ReturnSetInfo* result_;
};

// NULL for an empty one. The text may come from anywhere.
std::optional<Datum> text_or_null(std::string_view text);

// NULL for 0.
inline std::optional<Datum> unless_zero(Datum value) {
  return value != 0 ? std::optional(value) : std::nullopt;
}

}  // namespace plcuda::pg
