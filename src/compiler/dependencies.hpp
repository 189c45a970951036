#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace plcuda::compiler {

// The prerequisites of a make rule.
std::vector<std::string> parse_dependencies(std::string_view rule);

}  // namespace plcuda::compiler
