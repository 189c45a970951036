#include "language/names.hpp"

#include "base/text.hpp"

namespace plcuda::language {
namespace {

constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class compl concept const consteval constexpr constinit const_cast continue co_await "
    "co_return co_yield decltype default defined delete do double dynamic_cast else enum explicit "
    "export extern false float for friend goto if inline int long mutable namespace new noexcept "
    "not not_eq nullptr operator or or_eq private protected public register reinterpret_cast "
    "requires return short signed sizeof static static_assert static_cast struct switch template "
    "this thread_local throw true try typedef typeid typename union unsigned using virtual void "
    "volatile wchar_t while xor xor_eq ";

// Calls `test` with what precedes and follows each occurrence, until it returns true. Only the
// near ends are trimmed: the far ones would be read again for each word of a line.
template <class Test>
bool any_occurrence(std::string_view code, std::string_view word, Test test) {
  for (size_t at = code.find(word); at != std::string_view::npos; at = code.find(word, at + 1)) {
    const std::string_view before = code.substr(0, at);
    const std::string_view after = code.substr(at + word.size());
    if ((before.empty() || !is_word_character(before.back())) &&
        (after.empty() || !is_word_character(after.front())) &&
        test(trim_end(before), trim_start(after))) {
      return true;
    }
  }
  return false;
}

template <class Test>
bool any_line(const Body& body, Test test) {
  const auto test_line = [&test](const CodeLine& each) { return test(each.line); };
  return std::any_of(body.declarations.lines.begin(), body.declarations.lines.end(), test_line) ||
         std::any_of(body.entry.lines.begin(), body.entry.lines.end(), test_line);
}

bool selects_member(std::string_view before) {
  return before.ends_with('.') || (before.ends_with("->") && !before.ends_with("-->"));
}

using Words = std::initializer_list<std::string_view>;

// With any spaces between them.
bool starts_with_words(std::string_view code, Words words) {
  for (const std::string_view word : words) {
    if (!code.starts_with(word)) {
      return false;
    }
    code = trim_start(code.substr(word.size()));
  }
  return true;
}

}  // namespace

bool is_numbered(std::string_view name, std::string_view stem) {
  return name.starts_with(stem) && name.size() > stem.size() &&
         std::all_of(name.begin() + stem.size(), name.end(), is_digit);
}

bool is_variable_name(std::string_view name) {
  const bool is_reserved = starts_with_any(name, {"plcuda", "PLCUDA", "__"}) ||
                           (name.size() > 1 && name[0] == '_' && name[1] >= 'A' && name[1] <= 'Z');
  return !name.empty() && !is_digit(name[0]) &&
         std::all_of(name.begin(), name.end(), is_word_character) && !is_reserved &&
         !is_numbered(name, "arg") && !contains(keywords, fmt::format(" {} ", name));
}

bool may_use_variable(const Body& body, std::string_view name) {
  const auto uses = [name](std::string_view code) {
    return any_occurrence(code, name, [](std::string_view before, std::string_view /*after*/) {
      return !selects_member(before) && !before.ends_with("::");
    });
  };
  bool in_macro = false;
  for (const auto& [location, line] : body.declarations.lines) {
    in_macro = in_macro || starts_with_directive(line.code, "define");
    if (in_macro && uses(line.code)) {
      return true;
    }
    in_macro = in_macro && trim(line.code).ends_with('\\');
  }
  return std::any_of(body.entry.lines.begin(), body.entry.lines.end(), [&](const CodeLine& each) {
    return uses(each.line.code) || starts_with_directive(each.line.code, "include");
  });
}

bool tests_for_null(const Body& body, std::string_view name) {
  std::string code;
  any_line(body, [&code](const Line& line) {
    code.append(line.code).append(" ");
    return false;
  });
  const auto has_phrase = [&code](std::string_view word, Words rest) {
    return any_occurrence(code, word, [rest](std::string_view before, std::string_view after) {
      return !selects_member(before) && starts_with_words(after, rest);
    });
  };
  // A member function's argument is an index.
  return has_phrase("is_null", {"(", name, ")"}) || has_phrase(name, {".", "is_null", "(", ")"});
}

bool has_word(const Body& body, std::string_view word) {
  return any_line(body, [word](const Line& line) {
    return any_occurrence(line.code, word, [](auto /*before*/, auto /*after*/) { return true; });
  });
}

bool names_our_namespace(const Body& body) {
  return any_line(body, [](const Line& line) {
    const auto is_ours = [](std::string_view before, std::string_view after) {
      return after.starts_with("::") || before.ends_with("namespace") || before.ends_with('=');
    };
    return any_occurrence(line.code, "plcuda", is_ours) ||
           (starts_with_directive(line.code, "include") &&
            contains_any(line.text, {"<plcuda/", "\"plcuda/"}));
  });
}

}  // namespace plcuda::language
