#pragma once

#include <string>
#include <vector>

namespace plcuda::compiler {

// Everything that a function contributes to its build.
struct Program {
  std::string source;
  std::vector<std::string> libraries;
};

}  // namespace plcuda::compiler
