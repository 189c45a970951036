// The generated code round a body: its headers, its entry point and its variables.
#pragma once

#include "language/constants.hpp"

namespace plcuda::language {

struct Frame {
  std::string head;       // Before the declarations, out of reach of their macros.
  std::string opening;    // Of the function that holds the host code.
  std::string variables;  // The lines that follow that.
  std::string closing;

  std::vector<std::string> optional_variables;  // See compiler::Program.
  std::vector<bool> has_variable;               // For each argument.
  bool uses_cublas = false;
};

Frame frame_for(const Body& body, const Interface& interface,
                const std::vector<Constant>& constants);

}  // namespace plcuda::language
