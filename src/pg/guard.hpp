// The two crossings between PostgreSQL's longjmp and C++ exceptions.
#pragma once

#include <optional>
#include <type_traits>

#include "pg/postgres.hpp"

namespace plcuda::pg {

// A PostgreSQL error on its way through C++ frames. It must reach the boundary: the transaction
// has not been cleaned up. It is no std::exception, so that no general handler swallows it.
struct ServerError {
  ErrorData* data;
};

namespace detail {
void run_guarded(void (*body)(void*), void* closure);
ErrorData* capture_current_exception() noexcept;
[[noreturn]] void raise(ErrorData* error);
}  // namespace detail

// Runs code that may ereport, and turns the error into a ServerError. An error skips the body's
// own frames, so it must hold no object with a destructor while it calls PostgreSQL. It may throw.
template <class Body>
auto call(Body body) {
  using Result = decltype(body());
  if constexpr (std::is_void_v<Result>) {
    detail::run_guarded([](void* closure) { (*static_cast<Body*>(closure))(); }, &body);
  } else {
    static_assert(std::is_trivially_destructible_v<Result>);
    std::optional<Result> result;
    call([&] { result.emplace(body()); });
    return *result;
  }
}

// Runs C++ code on behalf of PostgreSQL, and raises whatever it throws once all has unwound.
template <class Body>
auto boundary(Body body) {
  ErrorData* error = nullptr;
  try {
    return body();
  } catch (...) {
    error = detail::capture_current_exception();
  }
  detail::raise(error);
}

inline void check_for_interrupts() {
  if (INTERRUPTS_PENDING_CONDITION()) {
    call([] { ProcessInterrupts(); });
  }
}

}  // namespace plcuda::pg

// Exports `function`, a Datum(FunctionCallInfo) that may throw, as the SQL-callable `symbol`.
#define PLCUDA_EXPORT_FUNCTION(symbol, function)                          \
  extern "C" {                                                            \
  PGDLLEXPORT Datum symbol(PG_FUNCTION_ARGS);                             \
  PG_FUNCTION_INFO_V1(symbol);                                            \
  Datum symbol(PG_FUNCTION_ARGS) {                                        \
    return plcuda::pg::boundary([fcinfo] { return (function)(fcinfo); }); \
  }                                                                       \
  }
