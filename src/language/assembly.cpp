#include "language/assembly.hpp"

#include "base/text.hpp"
#include "language/names.hpp"
#include "language/source_writer.hpp"

namespace plcuda::language {
namespace {

// Whether the parentheses that open `code` hold a subscript other than a plain number.
bool has_variable_subscript(std::string_view code) {
  int depth = 0;
  for (size_t i = 0; i < code.size(); ++i) {
    depth += static_cast<int>(code[i] == '(') - static_cast<int>(code[i] == ')');
    if (depth == 0) {
      return false;
    }
    if (code[i] == '[' && code.find_first_not_of("0123456789 ", i + 1) != code.find(']', i)) {
      return true;
    }
  }
  return false;
}

// Whether that place is in a macro with parameters, any of which might bring a subscript.
bool is_in_macro(const std::vector<CodeLine>& lines, size_t index, size_t at) {
  std::string_view head = std::string_view(lines[index].line.code).substr(0, at);
  while (index > 0 && lines[index - 1].line.code.ends_with('\\')) {
    head = lines[--index].line.code;
  }
  return trim(head).starts_with('#') && contains(head, "define") && contains(head, ")");
}

// See PLCUDA_OFFSETOF in plcuda/classic/postgres.h.
std::string with_runtime_offsetof(const std::vector<CodeLine>& lines, size_t index) {
  constexpr std::string_view name = "offsetof";
  constexpr size_t most_lines_in_a_use = 8;
  const Line& line = lines[index].line;
  std::string text = line.text;
  for (size_t at = line.code.rfind(name); at != std::string::npos;
       at = at == 0 ? std::string::npos : line.code.rfind(name, at - 1)) {
    std::string rest = line.code.substr(at + name.size());
    for (size_t next = index + 1; next < std::min(lines.size(), index + most_lines_in_a_use);
         ++next) {
      rest += lines[next].line.code;
    }
    const bool is_a_use =
        (at == 0 || !is_word_character(line.code[at - 1])) && trim(rest).starts_with('(');
    if (is_a_use && (has_variable_subscript(trim(rest)) || is_in_macro(lines, index, at))) {
      text.replace(at, name.size(), "PLCUDA_OFFSETOF");
    }
  }
  return text;
}

void add_lines(SourceWriter& writer, const std::vector<CodeLine>& lines) {
  for (size_t i = 0; i < lines.size(); ++i) {
    writer.add(lines[i].location, with_runtime_offsetof(lines, i));
  }
}

}  // namespace

compiler::Program assemble(const Body& body, const Frame& frame) {
  SourceWriter writer(frame.head);
  add_lines(writer, body.declarations.lines);
  // The inner braces let the host code declare the same names.
  writer.add(body.entry.opening, frame.opening + " {" + (frame.variables.empty() ? " {" : ""));
  if (!frame.variables.empty()) {
    writer.add({std::string(compiler::variables_origin), 1}, frame.variables + "{");
  }
  add_lines(writer, body.entry.lines);
  writer.add(body.entry.closing, fmt::format("}} {} }}", frame.closing));

  std::vector<std::string> libraries = body.libraries;
  if (frame.uses_cublas) {
    libraries.emplace_back("cublas");
  }
  return {.source = writer.take(),
          .libraries = std::move(libraries),
          .nvcc_flags = body.options.nvcc_flags,
          .architectures = body.options.architectures,
          .variables = frame.optional_variables,
          .may_be_classic = !names_our_namespace(body),
          .is_concurrent = body.is_concurrent};
}

}  // namespace plcuda::language
