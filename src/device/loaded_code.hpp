// Where the variables of modules and libraries lie, and which lines their code comes from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/range.hpp"

namespace plcuda::device::loaded_code {

std::optional<Range> segment_round(uintptr_t address);

bool is_constant(uintptr_t address);

// Of the module's variable that starts there, or 0. It reads the symbol table, so it is slow.
size_t variable_size(const void* start);

// Of the calling thread. __shared__ variables are among them.
std::optional<Range> thread_variables_round(uintptr_t address);

// The instructions that the calling thread is at, innermost first.
std::vector<uintptr_t> call_stack();

// "line 5 of function body", for each of these instructions that the user wrote, and each call
// that one was inlined through. It runs addr2line, so it is for errors only.
std::vector<std::string> users_lines(const std::vector<uintptr_t>& instructions);

}  // namespace plcuda::device::loaded_code
