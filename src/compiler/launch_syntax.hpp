// Finds the parts of `kernel<<<configuration>>>(arguments)`.
#pragma once

#include <optional>

#include "compiler/tokens.hpp"

namespace plcuda::compiler {

// The first token of each part.
struct LaunchSyntax {
  size_t kernel;
  size_t opening;  // Three tokens.
  size_t closing;  // Likewise.
  size_t arguments;
};

// Empty unless a "<<<" starts at that token. Throws if the rest is not there.
std::optional<LaunchSyntax> parse_launch(const Tokens& tokens, size_t index);

}  // namespace plcuda::compiler
