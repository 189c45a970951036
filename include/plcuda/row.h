// All that a row function can use. g++ compiles it as host code, and it is also part of the kernels
// of queries, where PLCUDA_QUERY is defined.
#pragma once

#include "plcuda/row/values.h"

#ifdef PLCUDA_QUERY
#include "plcuda/query/abandon.h"
#else
#include "plcuda/abi.h"
#include "plcuda/typed/reports.h"
#endif

namespace plcuda {

struct null_t {};
inline constexpr null_t null{};

// The generated source turns is_null(x) into a call with the flag that it keeps for x.
struct null_flag {
  bool is_set;
};
__forceinline__ bool is_null(null_flag flag) { return flag.is_set; }

#ifdef PLCUDA_QUERY
// The server then calls the function for that row as host code, which makes the message.
template <class... Values>
[[noreturn]] __forceinline__ void error(const char* /*format*/, const Values&... /*values*/) {
  query::abandon_row();
}
#endif

namespace row {

__forceinline__ void require_value(bool is_null, [[maybe_unused]] int argument,
                                   [[maybe_unused]] const char* name) {
  if (is_null) {
#ifdef PLCUDA_QUERY
    query::abandon_row();
#else
    plcuda_require_value(argument, name);
#endif
  }
}

template <class T>
inline constexpr bool is_integer = !is_floating<T>;
template <>
inline constexpr bool is_integer<bool> = false;

// What `return` takes.
template <class T>
struct Result : Value<T> {
  __forceinline__ Result(null_t /*null*/) : Value<T>{T(), true} {}

  template <class Number>
  __forceinline__ Result(Number number) : Value<T>{converted(number), false} {}

 private:
  // Out of range, a CPU and a GPU would give different integers.
  template <class Number>
  static __forceinline__ T converted(Number number) {
    if constexpr (is_integer<T> && is_floating<Number>) {
      if (!fits<T>(trunc(number))) {
        error("the result %g is out of range for its type", static_cast<double>(number));
      }
    }
    const T result = number;
    return result;
  }
};

}  // namespace row
}  // namespace plcuda
