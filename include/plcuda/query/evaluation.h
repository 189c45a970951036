// What the expressions of a query are translated into. A part that PostgreSQL might skip comes as a
// lambda.
#pragma once

#include "plcuda/query/operations.h"
#include "plcuda/query/ordering.h"
#include "plcuda/query/times.h"

namespace plcuda::query {

using row::Value;
using Truth = Value<bool>;

// Neighbouring rows of a column, from one wide load. A column is padded far enough for that.
template <class T, unsigned Rows>
class Run {
 public:
  __forceinline__ Run(const Column& column, uint32_t first) {
    if (column.values != nullptr) {
      values_ = static_cast<const Values*>(column.values)[first / Rows];
      present_ = column.presence != nullptr ? column.presence[first / 8] >> first % 8 : ~0U;
    }
  }

  __forceinline__ Value<T> operator[](unsigned index) const {
    return {values_.at[index], (present_ >> index & 1) == 0};
  }

 private:
  struct alignas(sizeof(T) * Rows < 16 ? sizeof(T) * Rows : 16) Values {
    T at[Rows];
  };

  Values values_{};
  unsigned present_ = 0;
};

__forceinline__ bool is_true(Truth truth) { return !truth.is_null && truth.value; }
__forceinline__ bool is_false(Truth truth) { return !truth.is_null && !truth.value; }
__forceinline__ bool is_unknown(Truth truth) { return truth.is_null; }
__forceinline__ Truth truth_of(bool value) { return {value, false}; }
__forceinline__ Truth opposite(Truth truth) { return {!truth.value, truth.is_null}; }

// AND stops at false, and OR at true.
template <bool Deciding, class... Parts>
__forceinline__ Truth junction(Parts... parts) {
  bool has_null = false;
  const auto decides = [&](Truth truth) {
    has_null |= truth.is_null;
    return !truth.is_null && truth.value == Deciding;
  };
  const bool is_decided = (decides(parts()) || ...);
  return {is_decided == Deciding, !is_decided && has_null};
}

template <class T, class... Parts>
__forceinline__ Value<T> coalesce(Parts... parts) {
  Value<T> result{};
  static_cast<void>((!(result = parts()).is_null || ...));
  return result;
}

// GREATEST and LEAST keep the first of equals.
template <auto Beats, class T, class... Others>
__forceinline__ Value<T> extreme(Value<T> best, Others... others) {
  bool never_fails = false;
  const auto offer = [&](Value<T> other) {
    if (best.is_null || (!other.is_null && Beats(never_fails, other.value, best.value))) {
      best = other;
    }
  };
  (offer(others), ...);
  return best;
}

template <class A, class B>
__forceinline__ Truth are_distinct(Value<A> a, Value<B> b, Truth equal) {
  return truth_of(equal.is_null ? a.is_null != b.is_null : !equal.value);
}

template <class T>
__forceinline__ Value<T> null_if(Value<T> value, Truth condition) {
  return {value.value, value.is_null || is_true(condition)};
}

// As a Datum.
template <class T>
__forceinline__ Word word_of(T value) {
  if constexpr (row::is_floating<T> && sizeof(T) == sizeof(int32_t)) {
    return int64_t{same_bits<int32_t>(value)};
  } else if constexpr (row::is_floating<T>) {
    return same_bits<Word>(value);
  } else {
    return static_cast<int64_t>(value);
  }
}

// The evaluation of one row. It goes on after a failure, with values that mean nothing.
class Evaluation {
 public:
  __forceinline__ explicit Evaluation(const Arguments& arguments) : arguments_(arguments) {}

  __forceinline__ bool is_unsettled() const { return is_unsettled_; }
  __forceinline__ unsigned pending_parameter() const { return pending_; }
  __forceinline__ void give_up_if(bool condition) { is_unsettled_ |= condition; }

  template <class T>
  __forceinline__ Value<T> parameter(unsigned index) const {
    return {same_bits<T>(arguments_.parameters.words[index]),
            arguments_.parameters.states[index] != ParameterState::value};
  }

  template <class T>
  __forceinline__ Value<T> parameter_if_ready(unsigned index) {
    if (arguments_.parameters.states[index] == ParameterState::pending && !is_unsettled_) {
      is_unsettled_ = true;
      pending_ = index;
    }
    return parameter<T>(index);
  }

  template <auto Operation, class... T>
  __forceinline__ auto apply(Value<T>... operands) {
    const bool is_null = (operands.is_null || ...);
    bool fails = false;
    auto result = Operation(fails, operands.value...);
    give_up_if(fails && !is_null);
    return Value<decltype(result)>{result, is_null};
  }

  // A row function gets only arguments that it would get from PostgreSQL.
  template <class Result, auto Function, bool IsStrict, class... T>
  __forceinline__ Value<Result> call(Value<T>... arguments) const {
    if (is_unsettled_ || (IsStrict && (arguments.is_null || ...))) {
      return {Result(), true};
    }
    return Function(arguments...);
  }

  // x = ANY (list)
  template <class T>
  __forceinline__ Truth is_in(Value<T> x, Value<List> list) const {
    const int64_t key = equality_key_of(x.value);
    const int64_t* first = arguments_.keys + list.value.start;
    uint32_t size = list.value.size;
    if (size == 0) {
      return against_list(x, list, false);
    }
    for (; size > 1; size -= size / 2) {
      first += first[size / 2] <= key ? size / 2 : 0;
    }
    return against_list(x, list, *first == key);
  }

  // With any other operator, the ends of the list decide.
  template <auto Holds, class T>
  __forceinline__ Truth holds_for_any(Value<T> x, Value<List> list) const {
    const int64_t key = equality_key_of(x.value);
    const int64_t* const first = arguments_.keys + list.value.start;
    const uint32_t size = list.value.size;
    bool never_fails = false;
    return against_list(x, list,
                        size != 0 && (Holds(never_fails, key, first[0]) ||
                                      Holds(never_fails, key, first[size - 1])));
  }

 private:
  template <class T>
  static __forceinline__ Truth against_list(Value<T> x, Value<List> list, bool is_found) {
    const bool is_empty = list.value.size == 0 && list.value.has_null == 0;
    return {is_found,
            list.is_null || (x.is_null && !is_empty) || (!is_found && list.value.has_null != 0)};
  }

  const Arguments& arguments_;
  bool is_unsettled_ = false;
  unsigned pending_ = no_parameter;
};

}  // namespace plcuda::query
