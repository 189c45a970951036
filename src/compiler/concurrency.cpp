#include "compiler/concurrency.hpp"

#include <boost/core/demangle.hpp>
#include <set>

#include "base/text.hpp"
#include "compiler/module_traits.hpp"

namespace plcuda::compiler {
namespace {

// The outermost name in a mangled one, with its length and all that follows.
std::string_view outermost_scope(std::string_view name) {
  if (!name.starts_with("_Z")) {
    return name;
  }
  name.remove_prefix(std::min(name.find_first_not_of("ZGVNKLTHRO", 2), name.size()));
  // nvcc wraps what is private to a file in a namespace of its own.
  size_t digits = 0;
  size_t length = 0;
  for (; digits < name.size() && is_digit(name[digits]); ++digits) {
    length = length * 10 + (name[digits] - '0');
  }
  return name.substr(digits).starts_with("_INTERNAL_")
             ? name.substr(std::min(digits + length, name.size()))
             : name;
}

// These have empty objects, tables, and caches that are safe for threads.
bool is_a_librarys(std::string_view name) {
  return starts_with_any(outermost_scope(name), {"6thrust", "3cub", "4cuda", "18cooperative_groups",
                                                 "St", "9__gnu_cxx", "6plcuda"}) ||
         contains_any(name, {"nvtx", "Nvtx", "precalc_xorwow", "mrg32k3aM", "__cr_lgamma_table"});
}

// From its first line: "static __device__ __var_used__ const int name[3];"
bool is_const(std::string_view name, std::string_view device_code) {
  for (size_t at = 0; (at = device_code.find(name, at + 1)) != std::string_view::npos;) {
    const size_t line = device_code.rfind('\n', at) + 1;
    const std::string_view before = device_code.substr(line, at - line);
    const std::string_view after = device_code.substr(at + name.size());
    if (contains(before, "__device__") && !is_word_character(before.back()) &&
        starts_with_any(after, {"[", ";", " ="})) {
      return contains(before.substr(before.rfind('*') + 1), "const ");
    }
  }
  return false;
}

// "count", for "f(int)::count" too.
std::string short_name(std::string_view symbol) {
  std::string name(symbol);
  if (name.starts_with("_Z")) {
    name = boost::core::demangle(name.c_str());
  }
  name = name.substr(0, name.find("[abi:", name.rfind("::") + 1));
  return name.substr(name.find_last_of(": ") + 1);
}

Error refusal(const Program& program, std::string_view what) {
  return {sqlstate::invalid_function_definition, "a function with #plcuda_{} cannot {}",
          program.kind == Program::Kind::row ? "row" : "concurrent", what};
}

std::string listed(const std::set<std::string>& names) {
  std::string list;
  for (const std::string& name : names) {
    add_item(list, fmt::format("\"{}\"", name));
  }
  return list;
}

}  // namespace

void require_concurrency(const Program& program, const std::vector<ElfSymbol>& host,
                         const std::vector<ElfSymbol>& device, std::string_view device_code) {
  std::set<std::string> statics;
  std::set<std::string> imports;
  for (const ElfSymbol& symbol : host) {
    if (is_host_static(symbol) && !is_a_librarys(symbol.name)) {
      statics.insert(short_name(symbol.name));
    } else if (symbol.section.empty() && changes_shared_state(symbol.name)) {
      imports.insert(short_name(symbol.name));
    }
  }
  for (const ElfSymbol& symbol : device) {
    if (is_device_static(symbol) && !is_a_librarys(symbol.name) &&
        !is_const(symbol.name, device_code)) {
      statics.insert(short_name(symbol.name));
    }
  }
  if (!statics.empty()) {
    throw refusal(program, "have mutable statics")
        .detail("Calls would share {}.", listed(statics))
        .hint("Use local variables and allocations, and make constants constexpr.");
  }
  if (!imports.empty()) {
    throw refusal(program, "change the state of its process")
        .detail("It uses {}.", listed(imports))
        .hint("Do without, or remove the directive.");
  }
}

}  // namespace plcuda::compiler
