#include "channel/output_lines.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"

namespace plcuda::channel {

std::string as_output(std::string_view message, bool is_warning) {
  std::string output;
  for (const std::string_view line : split(message.empty() ? "\n" : message, '\n')) {
    output.append(is_warning ? 1 : 0, warning_mark).append(line) += '\n';
  }
  return output;
}

void OutputLines::add(std::string_view bytes) {
  for (const char c : bytes) {
    if (c == '\0') {
      continue;
    }
    if (c == warning_mark && !line_.empty()) {
      end_line();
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
