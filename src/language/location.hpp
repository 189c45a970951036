#pragma once

#include <string>

#include "base/error.hpp"

namespace plcuda::language {

inline constexpr std::string_view body_origin = "function body";

// A line of what the user wrote. The origin is also the file name that the compiler is given, so
// its messages, EEXIT's and ours all read "line 3 of function body".
struct Location {
  std::string origin;
  int line = 0;

  bool operator==(const Location&) const = default;

  template <class... Args>
  Error error(SqlState state, fmt::format_string<Args...> format, Args&&... args) const {
    return {state, "line {} of {}: {}", line, origin,
            fmt::format(format, std::forward<Args>(args)...)};
  }
};

}  // namespace plcuda::language
