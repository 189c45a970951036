// A body, from its text to the source that is compiled. SQL text has no zero byte, so here one
// starts the text of the next helper: "#plcuda_include 1" gives the first.
#include "base/text.hpp"
#include "language/assembly.hpp"
#include "language/row_function.hpp"
#include "target.hpp"

namespace plcuda::fuzz {
namespace {

using namespace language;
using namespace std::string_literals;

void check_scanner(std::string_view text) {
  std::string rest(text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  const std::vector<Line> lines = scan_lines(text, "text");
  expect(lines.size() == count_lines(text), "the limit counts the lines that are made");
  for (const Line& line : lines) {
    const size_t length = std::min(rest.find_first_of("\r\n"), rest.size());
    expect(line.text.size() == length && line.code.size() == length, "a line keeps its length");
    for (size_t i = 0; i < length; ++i) {
      expect(line.text[i] == rest[i] || (line.text[i] == ' ' && line.code[i] == ' '),
             "only comments leave the text");
      expect(line.code[i] == rest[i] || line.code[i] == ' ' || line.code[i] == '_',
             "code is text with parts blanked");
    }
    expect(!line.is_directive || trim(line.text).starts_with('#'), "a directive starts its line");
    rest.erase(0, length + (rest.compare(length, 2, "\r\n") == 0 ? 2 : 1));
  }
  expect(rest.empty(), "no line is lost");
}

// nvcc passes them through a shell.
void check_words(const std::vector<std::string>& words, std::string_view punctuation) {
  for (const std::string& word : words) {
    for (const char c : word) {
      expect(is_word_character(c) || contains(punctuation, {&c, 1}), "a tool gets plain words");
    }
  }
}

std::string without_our_offsetof(std::string_view line) {
  constexpr std::string_view ours = "PLCUDA_OFFSETOF";
  std::string text(line);
  for (size_t at = 0; (at = text.find(ours, at)) != std::string::npos;) {
    text.replace(at, ours.size(), "offsetof");
  }
  return text;
}

// Follows the #line directives as a compiler would.
void check_line_numbers(const Body& body, std::string_view source) {
  const std::vector<std::string_view> lines = split(source, '\n');
  auto next = lines.begin();
  Location here;
  for (const Block* const block : {&body.declarations, &body.entry}) {
    for (const CodeLine& wanted : block->lines) {
      for (bool is_found = false; !is_found; ++next) {
        expect(next != lines.end(), "each line is in the source, under its own number");
        is_found = here == wanted.location &&
                   without_our_offsetof(*next) == without_our_offsetof(wanted.line.text);
        ++here.line;
        if (!is_found && next->starts_with("#line ")) {
          here = {std::string(split(*next, '"').at(1)), std::stoi(std::string(next->substr(6)))};
        }
      }
    }
  }
}

void check_program(const Body& body) {
  Interface interface;
  interface.arguments.push_back({.name = "k", .type = {}});
  interface.outputs.emplace_back();
  if (body.is_row) {
    expect(contains(row_function_program(body, interface).source, "plcuda_body(plcuda::row"),
           "a row function has its entry");
    return;
  }
  interface.arguments.push_back(
      {.name = "m", .type = {.passing = Passing::varlena, .form = abi::Form::array, .length = 0}});
  const compiler::Program program =
      assemble(body, frame_for(body, interface, find_constants(body, interface)));
  check_words(program.libraries, ".+-");
  check_words(program.nvcc_flags, "-=");
  check_words(program.architectures, "");
  check_line_numbers(body, program.source);
}

void run(std::string_view input) {
  const std::vector<std::string_view> texts = split(input, '\0');
  if (texts.empty()) {
    return;
  }
  int includes_left = 40;  // More would only be slower.
  const IncludeExpander expand = [&](const HelperName& name) {
    const uint32_t number = name.text.at(0) - '0';
    if (number >= texts.size() || includes_left-- == 0) {
      throw Error(sqlstate::undefined_function, "no such helper");
    }
    return Included{number, name.text, std::string(texts[number])};
  };
  accepts([&] { check_scanner(texts[0]); });
  accepts([&] {
    const Body as_created = parse_body(texts[0]);
    check_program(as_created);
    if (!as_created.unexpanded_includes.empty()) {
      check_program(parse_body(texts[0], expand));
    }
  });
}

Seeds seeds() {
  Seeds all = example_bodies();
  all.insert(
      all.end(),
      {"#plcuda_library cublas\r\n#plcuda_option --ftz=true -arch=sm_90a -maxrregcount=32\r"
       "#plcuda_specialize k, m.width\n#plcuda_matrix_order column\n#plcuda_begin /* a\nb */ k;"s,
       "#plcuda_decl\n#include <math.h> /*\n*/\n#define A 1\n#plcuda_row\nreturn is_null(k);",
       "#plcuda_decl\n#define AT(i) \\\n offsetof(T, i)\n#plcuda_begin\noffsetof(T,\nv[k]);",
       "#plcuda_persistent\n#plcuda_sanity_check f\n#plcuda_begin\nR\"x(\n#plcuda_end)x\" 1'0 '\"'",
       "#plcuda_include 1\nm;\n#plcuda_end\0#plcuda_begin\n#plcuda_include 2\0k; // \\\n;"s});
  return all;
}

const Target target("directives", run, seeds);

}  // namespace
}  // namespace plcuda::fuzz
