#include "compiler/dependencies.hpp"

#include "base/text.hpp"

namespace plcuda::compiler {

std::vector<std::string> parse_dependencies(std::string_view rule) {
  std::vector<std::string> paths;
  std::string word;
  for (size_t i = rule.find(':') + 1; i <= rule.size(); ++i) {
    if (starts_with_any(rule.substr(i), {"\\ ", "\\#", "$$"})) {
      word += rule[++i];
    } else if (i < rule.size() && !contains(whitespace, rule.substr(i, 1))) {
      word += rule[i];
    } else {
      if (!is_one_of(word, {"", "\\"})) {
        paths.push_back(word);
      }
      word.clear();
    }
  }
  return paths;
}

}  // namespace plcuda::compiler
