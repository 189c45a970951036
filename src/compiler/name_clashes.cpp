#include "compiler/name_clashes.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "compiler/declarations.hpp"

namespace plcuda::compiler {
namespace {

using Names = std::set<std::string_view>;

bool is_qualified(const Tokens& tokens, size_t index) {
  return is_one_of(tokens[index - 1], {".", "->", "::"});
}

// Which of some names are visible at the end of the text, and whose they are.
class GlobalNames {
 public:
  GlobalNames(const Tokens& tokens, const Names& wanted) : tokens_(tokens), wanted_(wanted) {
    for (size_t index = 0; index < tokens.size(); ++index) {
      if (tokens[index] == "using" && tokens[index + 1] == "namespace" && tokens.is_users(index)) {
        for (index += 2; !ends_declaration(tokens, index); ++index) {
          used_namespaces_.insert(tokens[index]);
        }
      }
    }
    for (size_t index = 0; index < tokens.size();) {
      index = step(index);
    }
  }

  Names own;
  Names libraries;

 private:
  void note(size_t index) {
    if (wanted_.contains(tokens_[index])) {
      (tokens_.is_users(index) ? own : libraries).insert(tokens_[index]);
    }
  }

  // Whether what these braces declare is visible outside them.
  bool lets_names_out(size_t brace) const {
    bool is_enum = false;
    bool is_inline = false;
    for (size_t index = brace - 1; tokens_.is_word(index) || is_one_of(tokens_[index], {":", "::"});
         --index) {
      is_enum |= tokens_[index] == "enum" && !is_one_of(tokens_[index + 1], {"class", "struct"});
      is_inline |= tokens_[index] == "inline";
    }
    if (!opens_namespace(tokens_, brace)) {
      return is_enum || (tokens_[brace - 1] == "union" && tokens_[tokens_.skip(brace)] == ";");
    }
    // The name comes before any attribute.
    const size_t last = tokens_[brace - 1] == ")" ? tokens_.partner(brace - 1) - 2 : brace - 1;
    return is_inline || !tokens_.is_word(last) || tokens_[last] == "namespace" ||
           used_namespaces_.contains(tokens_[last]);
  }

  size_t after_template_parameters(size_t index) const {
    for (int depth = 0; !ends_declaration(tokens_, index); index = tokens_.skip(index)) {
      depth += static_cast<int>(tokens_[index] == "<") - static_cast<int>(tokens_[index] == ">");
      if (depth == 0) {
        break;
      }
    }
    return index + 1;
  }

  size_t after_member_initializers(size_t index) const {
    while (!ends_declaration(tokens_, index) &&
           !(tokens_[index] == "{" && is_one_of(tokens_[index - 1], {")", "}"}))) {
      index = tokens_.skip(index);
    }
    return index;
  }

  size_t step(size_t index) {
    const std::string_view token = tokens_[index];
    const std::string_view before = tokens_[index - 1];
    if (token == "template" && tokens_[index + 1] == "<") {
      return after_template_parameters(index + 1);
    }
    if (token == "{" && lets_names_out(index)) {
      return index + 1;
    }
    if (token == "=" && before != "operator" &&
        (tokens_.is_word(index - 1) || is_one_of(before, {"]", ")"}))) {
      return end_of_declarator(tokens_, index + 1);
    }
    if (token == ":" && before == ")") {
      return after_member_initializers(index);
    }
    if (token == "(" && is_one_of(tokens_[index + 1], {"*", "&"}) &&
        is_one_of(tokens_[tokens_.skip(index)], {"(", "["})) {
      note(index + 2);  // A pointer to a function or an array.
    } else if (!is_qualified(tokens_, index) ||
               (tokens_[index + 1] == ";" &&
                tokens_[start_of_specifiers(tokens_, index)] == "using")) {
      note(index);
    }
    return tokens_.skip(index);
  }

  const Tokens& tokens_;
  const Names& wanted_;
  Names used_namespaces_;
};

// Whether the host code only calls it or takes its size.
bool is_never_a_value(const Tokens& tokens, std::string_view name) {
  for (size_t index = tokens.size() - 1; index != Tokens::none && tokens[index] != "plcuda_main";
       --index) {
    if (tokens[index] == name && !is_qualified(tokens, index) && tokens[index + 1] != "(" &&
        !(tokens[index - 2] == "sizeof" && tokens[index + 1] == ")") &&
        tokens.file(index) != variables_origin) {
      return false;
    }
  }
  return true;
}

// The source asks for this warning where a NULL would be an error.
bool is_said_to_be_unused(std::string_view name, std::string_view output) {
  const std::vector<std::string_view> lines = split(output, '\n');
  return std::any_of(lines.begin(), lines.end(), [name](std::string_view line) {
    return line.starts_with(variables_origin) &&
           contains_any(line, {fmt::format("\"{}\" was declared but never referenced", name),
                               fmt::format("unused variable '{}'", name)});
  });
}

std::vector<std::string> flags_to_hide(const Program& program, const Names& names) {
  std::vector<std::string> flags;
  for (size_t i = 0; i < program.variables.size(); ++i) {
    if (names.contains(program.variables[i])) {
      flags.push_back("-D" + hiding_macro(i));
    }
  }
  return flags;
}

}  // namespace

Names clashing_variables(const Program& program, const Tokens& preprocessed) {
  const Names variables(program.variables.begin(), program.variables.end());
  const GlobalNames globals(preprocessed, variables);
  Names clashing;
  for (const std::string_view name : variables) {
    if (globals.own.contains(name) || (program.may_be_classic && globals.libraries.contains(name) &&
                                       is_never_a_value(preprocessed, name))) {
      clashing.insert(name);
    }
  }
  return clashing;
}

CommandResult compile_without_clashes(
    const Program& program, const std::function<CommandResult(std::vector<std::string>)>& compile,
    const std::function<std::string()>& preprocessed) {
  CommandResult result = compile({});
  if (program.variables.empty()) {
    return result;
  }
  const std::string text = preprocessed();
  const Names clashing = clashing_variables(program, Tokens(text));
  if (!clashing.empty()) {
    result = compile(flags_to_hide(program, clashing));
  }
  Names hidden = clashing;
  for (const std::string& name : program.variables) {
    if (result.status.succeeded() && is_said_to_be_unused(name, result.output)) {
      hidden.insert(name);
    }
  }
  // One of nvcc's passes can miss a use that another sees.
  if (hidden != clashing &&
      !(result = compile(flags_to_hide(program, hidden))).status.succeeded()) {
    result = compile(flags_to_hide(program, clashing));
  }
  if (!result.status.succeeded() && program.may_be_classic &&
      clashing.size() < program.variables.size()) {
    const Names all(program.variables.begin(), program.variables.end());
    if (CommandResult classic = compile(flags_to_hide(program, all)); classic.status.succeeded()) {
      return classic;
    }
  }
  return result;
}

}  // namespace plcuda::compiler
