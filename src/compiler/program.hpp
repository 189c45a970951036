#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace plcuda::compiler {

// The origin of the lines that declare the arguments' variables.
inline constexpr std::string_view variables_origin = "named arguments";

// While a macro of this name is defined, the source leaves out the variable at that index.
inline std::string hiding_macro(size_t index) {
  return "PLCUDA_HIDE_VARIABLE_" + std::to_string(index);
}

// Everything that a function contributes to its build.
struct Program {
  // A row function is host code for any device's worker, and a query is one kernel.
  enum class Kind { function, row, query };

  std::string source;
  std::vector<std::string> libraries;
  std::vector<std::string> nvcc_flags;
  std::vector<std::string> architectures;  // Like "90a". Empty for the GPU's own.

  std::vector<std::string> variables;  // Those of named arguments, which the program may not want.
  bool may_be_classic = true;
  bool is_concurrent = false;
  Kind kind = Kind::function;
};

}  // namespace plcuda::compiler
