#include "language/compiler_options.hpp"

#include "base/text.hpp"

namespace plcuda::language {
namespace {

bool is_number(std::string_view text, int least, int most) {
  if (text.empty() || text.size() > 3 || text[0] == '0' ||
      !std::all_of(text.begin(), text.end(), is_digit)) {
    return false;
  }
  const int number = std::stoi(std::string(text));
  return number >= least && number <= most;
}

bool is_truth(std::string_view value) { return is_one_of(value, {"true", "false"}); }
bool is_register_count(std::string_view value) { return is_number(value, 16, 255); }

bool is_architecture(std::string_view value) {
  value.remove_suffix(value.ends_with('a') || value.ends_with('f') ? 1 : 0);
  return value.starts_with("sm_") && is_number(value.substr(3), 10, 999);
}

struct Option {
  std::string_view name;
  std::string_view short_name;
  bool (*accepts)(std::string_view value);  // Null if it takes none.
  std::string_view values;
};

constexpr Option options[] = {
    {"use_fast_math", "", nullptr, ""},
    {"ftz", "", is_truth, "true or false"},
    {"prec-div", "", is_truth, "true or false"},
    {"prec-sqrt", "", is_truth, "true or false"},
    {"fmad", "", is_truth, "true or false"},
    {"maxrregcount", "", is_register_count, "a number from 16 to 255"},
    {"extra-device-vectorization", "", nullptr, ""},
    {"generate-line-info", "lineinfo", nullptr, ""},
    {"gpu-architecture", "arch", is_architecture, "a target such as sm_90 or sm_90a"},
};

const Option& find_option(std::string_view flag, const Location& location) {
  std::string_view name = flag.substr(0, flag.find('='));
  name.remove_prefix(name.starts_with("--") ? 2 : name.starts_with('-') ? 1 : name.size());
  std::string names;
  for (const Option& option : options) {
    if (!name.empty() && is_one_of(name, {option.name, option.short_name})) {
      return option;
    }
    add_item(names, fmt::format("--{}{}", option.name, option.accepts != nullptr ? "=" : ""));
  }
  throw location.error(sqlstate::syntax_error, "#plcuda_option does not accept \"{}\"", flag)
      .hint("The options are {}.", names);
}

}  // namespace

void CompilerOptions::add(std::string_view flags, const Location& location) {
  while (!(flags = trim(flags)).empty()) {
    const std::string_view flag = flags.substr(0, flags.find_first_of(whitespace));
    flags.remove_prefix(flag.size());
    const Option& option = find_option(flag, location);
    const std::string_view assignment = flag.substr(std::min(flag.find('='), flag.size()));
    const std::string_view value = assignment.substr(assignment.empty() ? 0 : 1);
    if (option.accepts != nullptr ? !option.accepts(value) : !assignment.empty()) {
      throw location.error(
          sqlstate::syntax_error, "#plcuda_option --{} takes {}", option.name,
          option.accepts != nullptr ? fmt::format("\"=\" and {}", option.values) : "no value");
    }
    if (option.accepts == is_architecture) {
      architectures.emplace_back(value.substr(3));
      continue;
    }
    // nvcc warns of a repeated flag, or refuses it. Here the last one counts.
    const std::string stem = fmt::format("--{}", option.name);
    std::erase_if(nvcc_flags,
                  [&](const std::string& earlier) { return earlier.starts_with(stem); });
    nvcc_flags.push_back(stem + std::string(assignment));
  }
}

}  // namespace plcuda::language
