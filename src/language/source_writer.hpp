#pragma once

#include "language/location.hpp"

namespace plcuda::language {

// Keeps the compiler's idea of the current line equal to the user's.
class SourceWriter {
 public:
  explicit SourceWriter(std::string start = {}) : source_(std::move(start)) {}

  void add(const Location& location, std::string_view text) {
    if (location != next_ && location.line != 0) {
      source_ += fmt::format("#line {} \"{}\"\n", location.line, location.origin);
    }
    source_.append(text).append("\n");
    next_ = {location.origin, location.line + 1};
  }

  std::string take() { return std::move(source_); }

 private:
  std::string source_;
  Location next_;
};

}  // namespace plcuda::language
