// A named argument must not change what a program means. Only the compiler can tell if it would, so
// a program is built with its variables, and again without those that turn out to be in the way.
#pragma once

#include <functional>
#include <set>

#include "base/child_process.hpp"
#include "compiler/program.hpp"
#include "compiler/tokens.hpp"

namespace plcuda::compiler {

// Those of the program's variables that would hide a name that it means.
std::set<std::string_view> clashing_variables(const Program& program, const Tokens& preprocessed);

// `compile` takes more flags, and `preprocessed` gives the source as the last compile saw it. When
// the result is a success, it is the last one's.
CommandResult compile_without_clashes(
    const Program& program, const std::function<CommandResult(std::vector<std::string>)>& compile,
    const std::function<std::string()>& preprocessed);

}  // namespace plcuda::compiler
