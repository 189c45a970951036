#include "channel/output_lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace plcuda::channel {

std::string as_output(std::string_view message, bool is_warning) {
  message.remove_suffix(message.ends_with('\n') ? 1 : 0);
  std::string output;
  for (size_t start = 0; start <= message.size();) {
    const size_t end = std::min(message.find('\n', start), message.size());
    output.append(is_warning ? 1 : 0, warning_mark).append(message, start, end - start) += '\n';
    start = end + 1;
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
