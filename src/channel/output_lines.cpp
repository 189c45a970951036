#include "channel/output_lines.hpp"

#include <fmt/core.h>

#include <utility>

namespace plcuda::channel {

void OutputLines::add(std::string_view bytes) {
  for (const char c : bytes) {
    if (c == '\0') {
      continue;
    }
    if (bytes_ == max_bytes || lines_ == max_lines) {
      ++omitted_bytes_;
      continue;
    }
    ++bytes_;
    if (c == '\n') {
      end_line();
    } else {
      line_ += c;
    }
  }
}

void OutputLines::end_call() {
  if (!line_.empty()) {
    end_line();
  }
  bytes_ = 0;
  lines_ = 0;
  if (omitted_bytes_ != 0) {
    sink_(
        fmt::format("output truncated: {} more bytes not shown", std::exchange(omitted_bytes_, 0)));
  }
}

void OutputLines::end_line() {
  ++lines_;
  sink_(std::exchange(line_, {}));
}

}  // namespace plcuda::channel
