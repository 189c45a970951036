// What #plcuda_option accepts. Nothing else that a function says reaches a compiler's command line.
#pragma once

#include <string_view>
#include <vector>

#include "language/location.hpp"

namespace plcuda::language {

struct CompilerOptions {
  // Takes flags with spaces between. Throws if one is not on the list.
  void add(std::string_view flags, const Location& location);

  std::vector<std::string> nvcc_flags;     // In their long forms.
  std::vector<std::string> architectures;  // Like "90a".
};

}  // namespace plcuda::language
