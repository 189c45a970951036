#include "pushdown/parameters.hpp"

#include "pg/values.hpp"
#include "plcuda/query/ordering.h"

extern "C" {
#include <executor/executor.h>
#include <utils/date.h>
#include <utils/timestamp.h>
}

namespace plcuda::pushdown {
namespace {

using query::ParameterState;

// What is out of range compares as beyond any finite time, and short of infinity.
TimestampTz in_session_zone(Datum value, Scalar type) {
  int overflow = 0;
  const TimestampTz time = pg::call([&] {
    return type == Scalar::date
               ? date2timestamptz_opt_overflow(DatumGetDateADT(value), &overflow)
               : timestamp2timestamptz_opt_overflow(DatumGetTimestamp(value), &overflow);
  });
  return overflow > 0 ? END_TIMESTAMP : overflow < 0 ? MIN_TIMESTAMP - 1 : time;
}

}  // namespace

void ParameterValues::reset() {
  keys_.clear();
  for (size_t i = 0; i < parameters_.size(); ++i) {
    words_.words[i] = 0;
    words_.states[i] = ParameterState::pending;
    if (parameters_[i].is_at_hand() || has_value(parameters_[i].expression)) {
      compute(i);
    }
  }
}

// A column of an outer row, or a subquery that has run.
bool ParameterValues::has_value(const Node* expression) const {
  return IsA(expression, Param) && pg::as<Param>(expression).paramkind == PARAM_EXEC &&
         context_->ecxt_param_exec_vals[pg::as<Param>(expression).paramid].execPlan == nullptr;
}

bool ParameterValues::is_pending(size_t index) const {
  return index < parameters_.size() && words_.states[index] == ParameterState::pending;
}

void ParameterValues::compute(size_t index) {
  const Parameter& parameter = parameters_[index];
  const auto [value, is_null] = evaluate(index);
  if (!is_null) {
    words_.words[index] = parameter.use == Parameter::Use::list
                              ? query::same_bits<query::Word>(add_list(value, parameter.type))
                          : parameter.use == Parameter::Use::zoned
                              ? in_session_zone(value, parameter.type)
                              : value;
  }
  words_.states[index] = is_null ? ParameterState::null : ParameterState::value;
}

NullableDatum ParameterValues::evaluate(size_t index) {
  const Node* const expression = parameters_[index].expression;
  if (IsA(expression, Const)) {
    return {pg::as<Const>(expression).constvalue, pg::as<Const>(expression).constisnull};
  }
  return pg::call([&] {
    if (compiled_[index] == nullptr) {
      MemoryContext caller = MemoryContextSwitchTo(context_->ecxt_per_query_memory);
      // With no parent, it is not handed to the JIT compiler for a single use.
      compiled_[index] =
          ExecInitExprWithParams(&pg::as<Expr>(expression), context_->ecxt_param_list_info);
      MemoryContextSwitchTo(caller);
    }
    NullableDatum result{};
    result.value = ExecEvalExprSwitchContext(compiled_[index], context_, &result.isnull);
    return result;
  });
}

query::List ParameterValues::add_list(Datum array, Scalar element) {
  query::List list{.start = static_cast<uint32_t>(keys_.size()), .size = 0, .has_null = 0};
  pg::call([&] {
    ArrayIterator elements = array_create_iterator(DatumGetArrayTypeP(array), 0, nullptr);
    for (NullableDatum next{}; array_iterate(elements, &next.value, &next.isnull);) {
      if (next.isnull) {
        list.has_null = 1;
      } else {
        keys_.push_back(equality_key_of(next.value, element));
      }
    }
    array_free_iterator(elements);
  });
  std::sort(keys_.begin() + list.start, keys_.end());
  list.size = keys_.size() - list.start;
  return list;
}

}  // namespace plcuda::pushdown
