#include "compiler/launch_syntax.hpp"

#include "base/text.hpp"
#include "compiler/declarations.hpp"
#include "compiler/diagnostics.hpp"

namespace plcuda::compiler {
namespace {

constexpr size_t none = Tokens::none;

// Formatters write "<< <", and nvcc takes that too.
bool opens_launch(const Tokens& tokens, size_t index) {
  return tokens.is_left_shift(index) && tokens[index + 2] == "<" && tokens[index - 1] != "operator";
}

bool is_name(const Tokens& tokens, size_t index) {
  return tokens.is_word(index) && !is_one_of(tokens[index], {"return", "else", "do", "if", "while",
                                                             "for", "switch", "constexpr"});
}

// Whether a bracket after this token would carry on an expression. After `if (x)` it starts one.
bool ends_operand(const Tokens& tokens, size_t index) {
  if (tokens[index] == ")") {
    const size_t before = tokens.partner(index) - 1;
    return !tokens.is_word(before) || is_name(tokens, before) ||
           is_one_of(tokens[before], {"return", "else", "do"});
  }
  return is_name(tokens, index) || tokens[index] == "]" || tokens[index] == ">";
}

// The first token of the postfix expression that ends at `last`: `ns::k<T>`, `table[i]`, `(*p)`.
size_t start_of_kernel(const Tokens& tokens, size_t last) {
  for (size_t index = last; index != none;) {
    if (tokens[index] == ">") {
      index = opening_angle(tokens, index);
      if (index == none || !is_name(tokens, --index)) {
        return none;
      }
    } else if (is_one_of(tokens[index], {")", "]"}) && tokens.partner(index) != none) {
      index = tokens.partner(index);
      if (!ends_operand(tokens, index - 1)) {
        return index;
      }
      --index;
    } else if (is_name(tokens, index)) {
      const size_t joint = index - (tokens[index - 1] == "template" ? 2 : 1);
      if (!is_one_of(tokens[joint], {"::", ".", "->"})) {
        return index;
      }
      if (!ends_operand(tokens, joint - 1)) {
        return joint;
      }
      index = joint - 1;
    } else {
      return none;
    }
  }
  return none;
}

// The last ">>>(" that could be it: the configuration may hold templates that end alike.
size_t find_closing(const Tokens& tokens, size_t index) {
  size_t closing = none;
  for (; index < tokens.size() && !is_one_of(tokens[index], {";", ")", "]", "}"}) &&
         !opens_launch(tokens, index);
       index = tokens.skip(index)) {
    if (tokens[index] == ">" && tokens[index + 1] == ">" && tokens[index + 2] == ">" &&
        tokens[index + 3] == "(" && tokens.partner(index + 3) != none) {
      closing = index;
    }
  }
  return closing;
}

}  // namespace

std::optional<LaunchSyntax> parse_launch(const Tokens& tokens, size_t index) {
  if (!opens_launch(tokens, index)) {
    return std::nullopt;
  }
  const size_t kernel = start_of_kernel(tokens, index - 1);
  if (kernel == none) {
    throw source_error(tokens.place(index), "expected a kernel before \"<<<\"");
  }
  const size_t closing = find_closing(tokens, index + 3);
  if (closing == none) {
    throw source_error(tokens.place(index), R"(expected ">>>" and arguments after "<<<")");
  }
  return LaunchSyntax{kernel, index, closing, closing + 3};
}

}  // namespace plcuda::compiler
