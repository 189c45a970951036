// How host code speaks to its caller, and hears from it.
#pragma once

#include <type_traits>

#include "plcuda/typed/abi.h"

// NOLINTBEGIN(modernize-avoid-variadic-functions): the compilers check only C's kind of format.
namespace plcuda {

// The SQLSTATE of an error, and its further lines. It keeps no copy of the strings.
class error_code {
 public:
  explicit error_code(const char* sqlstate) : fields_{sqlstate, nullptr, nullptr} {}

  error_code detail(const char* text) const { return with(&abi::ErrorFields::detail, text); }
  error_code hint(const char* text) const { return with(&abi::ErrorFields::hint, text); }

  const abi::ErrorFields& fields() const { return fields_; }

 private:
  error_code with(const char* abi::ErrorFields::*field, const char* text) const {
    error_code copy = *this;
    copy.fields_.*field = text;
    return copy;
  }

  abi::ErrorFields fields_;
};

// Throws, so destructors run.
[[noreturn]] __attribute__((format(printf, 1, 2))) inline void error(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  plcuda_raise(format, arguments, nullptr);
}

[[noreturn]] __attribute__((format(printf, 2, 3))) inline void error(const error_code& code,
                                                                     const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  plcuda_raise(format, arguments, &code.fields());
}

__attribute__((format(printf, 1, 2))) inline void notice(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  plcuda_notice(format, arguments, false);
  va_end(arguments);
}

__attribute__((format(printf, 1, 2))) inline void warning(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  plcuda_notice(format, arguments, true);
  va_end(arguments);
}

namespace detail {

template <class... Values>
concept any_object = (std::is_class_v<Values> || ...);

// What printf can take in a value's place.
template <class T>
auto printable(const T& value) {
  if constexpr (requires { value.c_str(); }) {
    return value.c_str();
  } else if constexpr (requires { typename T::scalar_type; }) {
    return static_cast<T::scalar_type>(value);
  } else {
    static_assert(!std::is_class_v<T>, "a format takes numbers, pointers, text and std::string");
    return value;
  }
}

}  // namespace detail

template <class... Values>
requires detail::any_object<Values...>
[[noreturn]] void error(const char* format, const Values&... values) {
  plcuda::error(format, detail::printable(values)...);
}

template <class... Values>
requires detail::any_object<Values...>
[[noreturn]] void error(const error_code& code, const char* format, const Values&... values) {
  plcuda::error(code, format, detail::printable(values)...);
}

template <class... Values>
requires detail::any_object<Values...>
void warning(const char* format, const Values&... values) {
  plcuda::warning(format, detail::printable(values)...);
}

template <class... Values>
requires detail::any_object<Values...>
void notice(const char* format, const Values&... values) {
  plcuda::notice(format, detail::printable(values)...);
}

// For the status of a call to CUDA or to one of its libraries, where 0 is success.
template <class Status>
void check(Status status, const char* what = nullptr, const char* file = __builtin_FILE(),
           int line = __builtin_LINE()) {
  static_assert(!std::is_same_v<Status, bool>, "plcuda::check takes a status, not a condition");
  plcuda_check(static_cast<int>(status), __PRETTY_FUNCTION__, what, file, line);
}

inline void progress(int64_t done, int64_t total) { plcuda_progress(done, total); }

// True once the statement has been cancelled. A function that then returns keeps its worker.
inline bool interrupted() { return plcuda_interrupted(); }

}  // namespace plcuda
// NOLINTEND(modernize-avoid-variadic-functions)
