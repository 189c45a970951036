// Turns what a compiler or linker printed into an SQL error.
#pragma once

#include <string_view>

#include "base/child_process.hpp"
#include "base/error.hpp"

namespace plcuda::compiler {

size_t count_errors(std::string_view output);

// The warnings that mean a wrong answer or a crash if the code is reached, a line each.
std::string grave_warnings(std::string_view output);

// Throws if a tool has failed for want of room, with that many bytes free for it.
void blame_failed_write(const CommandResult& result, uintmax_t free_bytes);

// The message names the first error and its line; the detail has the output, up to a limit.
Error compile_error(const CommandResult& result);
Error link_error(const CommandResult& result);

// In the same form, for a mistake that no compiler has seen. `place` is like "line 3 of x".
Error source_error(std::string_view place, std::string_view text);

}  // namespace plcuda::compiler
