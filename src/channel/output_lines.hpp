#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace plcuda::channel {

// A line that starts with this is a warning.
inline constexpr char warning_mark = '\x01';

// A message as whole lines of output.
std::string as_output(std::string_view message, bool is_warning);

// Cuts what a function prints into lines, and passes on a bounded amount for each call.
class OutputLines {
 public:
  using Sink = std::function<void(std::string_view line)>;

  static constexpr size_t max_bytes = size_t{64} << 10;
  static constexpr size_t max_lines = 1000;

  explicit OutputLines(Sink sink) : sink_(std::move(sink)) {}

  // Zero bytes are dropped: they are the worker's wake-ups, and no message could hold them.
  void add(std::string_view bytes);

  // Passes on an unfinished line, says how much was left out, and starts counting anew.
  void end_call();

  // Starts anew without a word.
  void discard() { *this = OutputLines(std::move(sink_)); }

 private:
  void end_line();

  Sink sink_;
  std::string line_;
  size_t bytes_ = 0;
  size_t lines_ = 0;
  size_t omitted_bytes_ = 0;
};

}  // namespace plcuda::channel
