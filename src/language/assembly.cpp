#include "language/assembly.hpp"

#include "base/text.hpp"

namespace plcuda::language {
namespace {

std::string_view argument_type(Passing passing) {
  switch (passing) {
    case Passing::boolean:
      return "cl_bool";
    case Passing::int8:
      return "cl_char";
    case Passing::int16:
      return "cl_short";
    case Passing::int32:
      return "cl_int";
    case Passing::int64:
      return "cl_long";
    case Passing::float32:
      return "float";
    case Passing::float64:
      return "double";
    case Passing::fixed_length:
      return "void*";
    case Passing::store:
      return "GstoreIpcMapping*";
    case Passing::varlena:
      break;
  }
  return "varlena*";
}

// Wider than an argument's type, so that any pointer and any truth value can be returned.
std::string_view result_type(Passing passing) {
  if (passing == Passing::fixed_length || passing == Passing::varlena) {
    return "const void*";
  }
  return passing == Passing::boolean ? "bool" : argument_type(passing);
}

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

// A program pays for these only if it may need them.
std::string optional_headers(const Body& body, const std::vector<Passing>& arguments) {
  const auto mentions_any = [&body](std::initializer_list<std::string_view> names) {
    return std::any_of(names.begin(), names.end(),
                       [&body](std::string_view name) { return body.mentions(name); });
  };
  std::string headers;
  if (body.mentions("cl_half")) {
    headers += "#include <cuda_fp16.h>\n";
  }
  const bool has_store = std::count(arguments.begin(), arguments.end(), Passing::store) != 0;
  if (has_store || mentions_any({"GstoreIpc", "kern_data_store", "kern_colmeta", "__kds_unpack",
                                 "KDS_", "GSTORE_FDW_"})) {
    headers += "#include \"plcuda/classic/gstore.h\"\n";
  }
  if (has_store || mentions_any({"pglz_decompress", "VARATT_IS_COMPRESSED", "TOAST_COMPRESS_"})) {
    headers += "#include \"plcuda/classic/pglz.h\"\n";
  }
  return headers;
}

// Keeps the compiler's idea of the current line equal to the user's.
class SourceWriter {
 public:
  explicit SourceWriter(std::string start) : source_(std::move(start)) {}

  void add(const Location& location, std::string_view text) {
    if (location != next_ && location.line != 0) {
      source_ += fmt::format("#line {} \"{}\"\n", location.line, location.origin);
    }
    source_.append(text).append("\n");
    next_ = {location.origin, location.line + 1};
  }

  void add(const std::vector<CodeLine>& lines) {
    for (size_t i = 0; i < lines.size(); ++i) {
      add(lines[i].location, with_runtime_offsetof(lines, i));
    }
  }

  std::string take() { return std::move(source_); }

 private:
  std::string source_;
  Location next_;
};

}  // namespace

compiler::Program assemble(const Body& body, const std::vector<Passing>& arguments,
                           Passing result) {
  std::string parameters;
  std::string values;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view type = argument_type(arguments[i]);
    parameters += fmt::format(", {} arg{}", type, i + 1);
    values += fmt::format(",\n      from_word<{}>(call->arguments[{}])", type, i);
  }
  const std::string main = fmt::format("static {} plcuda_main(bool& plcuda_result_is_null{})",
                                       result_type(result), parameters);

  // The entry point comes first, out of reach of the user's macros.
  SourceWriter writer(fmt::format(R"(#include "plcuda/prelude.h"
{}
{};

void plcuda_entry(plcuda::abi::Call* call) {{
  using namespace plcuda::abi;
  call->result = to_word(plcuda_main(call->result_is_null{}));
}}

)",
                                  optional_headers(body, arguments), main, values));
  writer.add(body.declarations.lines);
  writer.add(body.entry.opening, main + " { {");
  writer.add(body.entry.lines);
  writer.add(body.entry.closing, "} plcuda_result_is_null = true; return {}; }");
  return {.source = writer.take(), .libraries = body.libraries};
}

}  // namespace plcuda::language
