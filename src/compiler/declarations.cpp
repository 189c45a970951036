#include "compiler/declarations.hpp"

#include "base/text.hpp"

namespace plcuda::compiler {
namespace {

constexpr size_t none = Tokens::none;

bool takes_parentheses(std::string_view word) {
  return is_one_of(word, {"__attribute__", "__launch_bounds__", "alignas", "decltype", "noexcept",
                          "requires", "sizeof"});
}

// Of `& name`, `&... name` or `& __restrict__ name`.
size_t name_after_ampersand(const Tokens& tokens, size_t index) {
  if (tokens[index] != "&") {
    return none;
  }
  do {
    ++index;
  } while (tokens[index] == "." || tokens[index].starts_with("__restrict"));
  return tokens.is_word(index) && is_one_of(tokens[index + 1], {",", ")", "="}) ? index : none;
}

}  // namespace

bool ends_declaration(const Tokens& tokens, size_t index) {
  return is_one_of(tokens[index], {";", ")", "]", "}", ""});
}

size_t opening_angle(const Tokens& tokens, size_t index) {
  for (size_t depth = 0; index != none && !is_one_of(tokens[index], {";", "(", "[", "{"});
       --index) {
    if (tokens.partner(index) != none) {
      index = tokens.partner(index);
    } else if (tokens.is_left_shift(index - 1)) {
      --index;
    } else if (tokens[index + 1] == "=" && tokens.touches_next(index)) {
      continue;  // "<=" or ">=".
    } else if (tokens[index] == ">") {
      ++depth;
    } else if (tokens[index] == "<" && --depth == 0) {
      return index;
    }
  }
  return none;
}

size_t start_of_specifiers(const Tokens& tokens, size_t index) {
  for (;;) {
    const size_t last = index - 1;
    if (tokens[last] == ")" && tokens.partner(last) != none &&
        takes_parentheses(tokens[tokens.partner(last) - 1])) {
      index = tokens.partner(last);
    } else if (tokens[last] == ">" && opening_angle(tokens, last) != none) {
      index = opening_angle(tokens, last);
    } else if (tokens.is_word(last) || is_one_of(tokens[last], {"::", "*", "\"C\""})) {
      index = last;
    } else {
      return index;
    }
  }
}

bool opens_parameters(const Tokens& tokens, size_t index) {
  return tokens[index] == "(" && !takes_parentheses(tokens[index - 1]);
}

size_t find_body(const Tokens& tokens, size_t index) {
  for (bool past_parameters = false; !ends_declaration(tokens, index); index = tokens.skip(index)) {
    past_parameters |= opens_parameters(tokens, index);
    if (tokens[index] == "{" && past_parameters) {
      return tokens.partner(index) != none ? index : none;
    }
  }
  return none;
}

std::vector<size_t> reference_parameters(const Tokens& tokens, size_t parameters) {
  std::vector<size_t> names;
  bool in_default_value = false;
  for (size_t index = parameters + 1; !ends_declaration(tokens, index);
       index = tokens.skip(index)) {
    in_default_value = tokens[index] == "=" || (in_default_value && tokens[index] != ",");
    // That of an array stands in parentheses.
    const size_t name = name_after_ampersand(tokens, tokens[index] == "(" ? index + 1 : index);
    if (name != none && !in_default_value) {
      names.push_back(name);
    }
  }
  return names;
}

size_t end_of_declarator(const Tokens& tokens, size_t index) {
  for (int angles = 0; !ends_declaration(tokens, index) && (tokens[index] != "," || angles > 0);
       index = tokens.skip(index)) {
    if (tokens[index] == "<" && tokens.is_word(index - 1) && !tokens.is_left_shift(index)) {
      ++angles;
    } else if (tokens[index] == ">" && angles > 0) {
      --angles;
    }
  }
  return index;
}

bool opens_namespace(const Tokens& tokens, size_t index) {
  const size_t first = start_of_specifiers(tokens, index);
  return tokens[index - 1].starts_with('"') ||
         tokens[tokens[first] == "inline" ? first + 1 : first] == "namespace";
}

}  // namespace plcuda::compiler
