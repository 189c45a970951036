#include "language/assembly.hpp"

#include <utility>

#include "base/text.hpp"
#include "language/names.hpp"
#include "language/source_writer.hpp"

namespace plcuda::language {
namespace {

constexpr std::string_view offsetof_name = "offsetof";

// From where in the first line of a macro with parameters any of them might bring a subscript.
size_t start_of_macro_text(std::string_view code) {
  return trim(code).starts_with('#') ? std::max(code.find("define"), code.find(')'))
                                     : std::string_view::npos;
}

// Finds each offsetof that may have a subscript other than a plain number, in one pass. See
// PLCUDA_OFFSETOF in plcuda/classic/postgres.h.
class RuntimeOffsetofs {
 public:
  explicit RuntimeOffsetofs(const std::vector<CodeLine>& lines) {
    for (const CodeLine& each : lines) {
      code_.append(each.line.code) += ' ';
    }
    size_t start = 0;
    size_t macro_text = std::string_view::npos;
    bool is_continued = false;
    for (const CodeLine& each : lines) {
      const std::string& code = each.line.code;
      macro_text = !is_continued                          ? start_of_macro_text(code)
                   : macro_text != std::string_view::npos ? 0
                                                          : macro_text;
      for (size_t column = 0; column < code.size(); ++column) {
        read(start + column, column >= macro_text);
      }
      start += code.size() + 1;
      is_continued = code.ends_with('\\');
    }
    std::sort(places.begin(), places.end());
  }

  std::vector<size_t> places;  // Counting one character for the end of each line.

 private:
  struct OpenUse {
    size_t place;
    int depth;
  };

  bool is_followed_by(size_t at, std::string_view skipped, char wanted) const {
    const size_t next = code_.find_first_not_of(skipped, at);
    return next != std::string::npos && code_[next] == wanted;
  }

  bool starts_use(size_t at) const {
    return code_[at] == offsetof_name[0] && (at == 0 || !is_word_character(code_[at - 1])) &&
           std::string_view(code_).substr(at).starts_with(offsetof_name) &&
           is_followed_by(at + offsetof_name.size(), whitespace, '(');
  }

  void read(size_t at, bool is_in_macro) {
    if (code_[at] == '(') {
      ++depth_;
    } else if (code_[at] == ')') {
      --depth_;
      if (!open_.empty() && open_.back().depth == depth_) {
        open_.pop_back();
      }
    } else if (code_[at] == '[' && !is_followed_by(at + 1, "0123456789 ", ']')) {
      for (const OpenUse& use : std::exchange(open_, {})) {
        places.push_back(use.place);
      }
    } else if (starts_use(at)) {
      is_in_macro ? places.push_back(at) : open_.push_back({at, depth_});
    }
  }

  std::string code_;
  std::vector<OpenUse> open_;
  int depth_ = 0;
};

void add_lines(SourceWriter& writer, const std::vector<CodeLine>& lines) {
  const std::vector<size_t> places = RuntimeOffsetofs(lines).places;
  auto place = places.begin();
  size_t start = 0;
  for (const auto& [location, line] : lines) {
    std::string text;
    size_t copied = 0;
    for (; place != places.end() && *place < start + line.text.size(); ++place) {
      text.append(line.text, copied, *place - start - copied).append("PLCUDA_OFFSETOF");
      copied = *place - start + offsetof_name.size();
    }
    writer.add(location, text.append(line.text, copied));
    start += line.text.size() + 1;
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
