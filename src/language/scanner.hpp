// Just enough of C++'s lexical rules to tell code from comments and literals.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace plcuda::language {

struct Line {
  std::string text;  // As written, except that comments that touch a directive are blanked.
  std::string code;  // The same length, with comments as spaces and literals as underscores.
  bool is_directive = false;  // It starts with #plcuda_.
};

// Whether a line's code starts with "#" and then `name`, with any spaces before either.
bool starts_with_directive(std::string_view code, std::string_view name);

// As many as scan_lines would give, without the memory that they take.
size_t count_lines(std::string_view source);

// Takes any line endings. Throws if a comment or raw string is left open.
std::vector<Line> scan_lines(std::string_view source, const std::string& origin);

}  // namespace plcuda::language
