#include "language/scanner.hpp"

#include "base/text.hpp"
#include "language/location.hpp"

namespace plcuda::language {
namespace {

constexpr size_t npos = std::string_view::npos;

struct Span {
  size_t begin;
  size_t end;
};

std::string normalize(std::string_view source) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (source.starts_with(byte_order_mark)) {
    source.remove_prefix(byte_order_mark.size());
  }
  std::string text;
  text.reserve(source.size());
  for (size_t i = 0; i < source.size(); ++i) {
    if (!source.substr(i).starts_with("\r\n")) {
      text += source[i] == '\r' ? '\n' : source[i];
    }
  }
  return text;
}

// Newlines stay, so that lines keep their numbers.
void overwrite(std::string& text, Span span, char filler) {
  for (size_t i = span.begin; i < span.end; ++i) {
    text[i] = text[i] == '\n' ? '\n' : filler;
  }
}

bool is_continued(std::string_view text, size_t newline) {
  return newline > 0 && text[newline - 1] == '\\';
}

class Scanner {
 public:
  Scanner(std::string_view text, const std::string& origin)
      : code(text), text_(text), origin_(origin) {
    for (size_t at = 0; at < text_.size();) {
      at = skip_token(at);
    }
  }

  std::string code;
  std::vector<Span> comments;

 private:
  size_t skip_token(size_t at) {
    const std::string_view rest = text_.substr(at);
    if (rest.starts_with("//")) {
      return add_comment({at, end_of_logical_line(at)});
    }
    if (rest.starts_with("/*")) {
      return add_comment({at, end_of("*/", at + 2, "comment")});
    }
    if (rest[0] == '"' || rest[0] == '\'') {
      return add_literal({at, end_of_quoted(at)});
    }
    if (!is_word_character(rest[0])) {
      return at + 1;
    }
    const size_t end = end_of_word(at);
    if (text_.substr(end).starts_with('"') &&
        is_one_of(text_.substr(at, end - at), {"R", "LR", "uR", "UR", "u8R"})) {
      return add_literal({end, end_of_raw_string(end)});
    }
    return end;
  }

  size_t add_comment(Span span) {
    comments.push_back(span);
    overwrite(code, span, ' ');
    return span.end;
  }

  size_t add_literal(Span span) {
    overwrite(code, span, '_');
    return span.end;
  }

  // A number takes in its digit separators, which open no character literal.
  size_t end_of_word(size_t begin) const {
    size_t end = begin;
    while (end < text_.size() &&
           (is_word_character(text_[end]) || (text_[end] == '\'' && is_digit(text_[begin])))) {
      ++end;
    }
    return end;
  }

  size_t end_of_logical_line(size_t at) const {
    size_t end = text_.find('\n', at);
    while (end != npos && is_continued(text_, end)) {
      end = text_.find('\n', end + 1);
    }
    return std::min(end, text_.size());
  }

  // One that is left open ends with its line, as in "#error don't".
  size_t end_of_quoted(size_t begin) const {
    size_t at = begin + 1;
    while (at < text_.size() && text_[at] != '\n') {
      if (text_[at] == text_[begin]) {
        return at + 1;
      }
      at += text_[at] == '\\' ? 2 : 1;
    }
    return std::min(at, text_.size());
  }

  size_t end_of_raw_string(size_t quote) const {
    const size_t contents = end_of("(", quote, "raw string");
    const std::string_view delimiter = text_.substr(quote + 1, contents - quote - 2);
    if (constexpr size_t longest = 16; delimiter.size() > longest) {
      throw location_of(quote).error(
          sqlstate::syntax_error, "raw string has a delimiter of more than {} characters", longest);
    }
    return end_of(fmt::format("){}\"", delimiter), contents, "raw string");
  }

  size_t end_of(std::string_view terminator, size_t from, std::string_view what) const {
    const size_t found = text_.find(terminator, from);
    if (found == npos) {
      throw location_of(from).error(sqlstate::syntax_error, "unterminated {}", what);
    }
    return found + terminator.size();
  }

  Location location_of(size_t at) const {
    return {origin_, static_cast<int>(1 + std::count(text_.begin(), text_.begin() + at, '\n'))};
  }

  std::string_view text_;
  const std::string& origin_;
};

}  // namespace

bool starts_with_directive(std::string_view code, std::string_view name) {
  code = trim_start(code);
  return code.starts_with('#') && trim_start(code.substr(1)).starts_with(name);
}

size_t count_lines(std::string_view source) {
  const std::string text = normalize(source);
  return text.empty() ? 0 : 1 + std::count(text.begin(), text.end() - 1, '\n');
}

std::vector<Line> scan_lines(std::string_view source, const std::string& origin) {
  std::string text = normalize(source);
  const Scanner scanner(text, origin);

  std::vector<Line> lines;
  auto comment = scanner.comments.begin();
  size_t begin = 0;
  for (const std::string_view code : split(scanner.code, '\n')) {
    const size_t end = begin + code.size();
    const bool is_directive = starts_with_directive(code, "plcuda_") &&
                              !(begin > 0 && is_continued(scanner.code, begin - 1));
    // A directive's line is dropped or replaced, which would cut a comment that spans lines in two.
    for (; is_directive && comment != scanner.comments.end() && comment->begin < end; ++comment) {
      if (comment->end > begin) {
        overwrite(text, *comment, ' ');
      }
    }
    lines.push_back({.text = {}, .code = std::string(code), .is_directive = is_directive});
    begin = end + 1;
  }

  const std::vector<std::string_view> texts = split(text, '\n');
  for (size_t i = 0; i < lines.size(); ++i) {
    lines[i].text = texts[i];
  }
  return lines;
}

}  // namespace plcuda::language
