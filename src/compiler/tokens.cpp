#include "compiler/tokens.hpp"

#include <fmt/core.h>

#include <charconv>

#include "base/text.hpp"

namespace plcuda::compiler {
namespace {

constexpr uint64_t looks_for_any_text = 1'000'000;
constexpr uint64_t looks_for_each_token = 200;

bool is_name_character(char c) {
  return is_word_character(c) || c == '$' || c == '\\' || static_cast<unsigned char>(c) >= 0x80;
}

size_t end_of_quoted(std::string_view text, size_t quote) {
  size_t at = quote + 1;
  while (at < text.size() && text[at] != text[quote] && text[at] != '\n') {
    at += text[at] == '\\' ? 2 : 1;
  }
  return std::min(at + 1, text.size());
}

size_t end_of_raw_string(std::string_view text, size_t quote) {
  const std::string_view rest = text.substr(quote + 1);
  const std::string terminator = fmt::format("){}\"", rest.substr(0, rest.find('(')));
  const size_t found = text.find(terminator, quote);
  return found != std::string_view::npos ? found + terminator.size() : text.size();
}

}  // namespace

Error too_complex() {
  return Error(sqlstate::program_limit_exceeded, "PL/CUDA function is too complex")
      .detail("Its launches or declarations are nested or repeated too often.")
      .hint("Look for a macro that expands to more than it should.");
}

Tokens::Tokens(std::string_view text) : text_(text) {
  for (size_t at = 0; at < text.size();) {
    if (text[at] == '#' && (at == 0 || text[at - 1] == '\n')) {
      at = read_directive(at);
    } else if (whitespace.find(text[at]) != std::string_view::npos) {
      ++at;
    } else {
      const size_t end = end_of_token(at);
      tokens_.push_back({static_cast<uint32_t>(at), static_cast<uint32_t>(end - at),
                         static_cast<uint32_t>(tokens_.size())});
      at = end;
    }
  }
  pair_brackets();
  most_looks_ = looks_for_any_text + looks_for_each_token * size();
}

size_t Tokens::end_of_token(size_t start) const {
  const std::string_view rest = text_.substr(start);
  if (rest[0] == '"' || rest[0] == '\'') {
    return end_of_quoted(text_, start);
  }
  if (!is_name_character(rest[0])) {
    return start + (starts_with_any(rest, {"::", "->"}) ? 2 : 1);
  }
  size_t length = 1;
  while (length < rest.size() &&
         (is_name_character(rest[length]) || (is_digit(rest[0]) && rest[length] == '\''))) {
    ++length;
  }
  const bool is_raw = rest.substr(length).starts_with('"') &&
                      is_one_of(rest.substr(0, length), {"R", "LR", "uR", "UR", "u8R"});
  return is_raw ? end_of_raw_string(text_, start + length) : start + length;
}

// A line marker is `# 12 "file" flags`, where the flag 3 means a system header.
size_t Tokens::read_directive(size_t start) {
  const size_t end = std::min(text_.find('\n', start), text_.size());
  const std::string_view line = trim(text_.substr(start + 1, end - start - 1));
  const size_t opening = line.find('"');
  const size_t closing = line.rfind('"');
  if (int number = 0;
      opening < closing &&
      std::from_chars(line.data(), line.data() + opening, number).ec == std::errc()) {
    origins_.push_back({.offset = end + 1,
                        .file = line.substr(opening + 1, closing - opening - 1),
                        .line = number,
                        .is_system = contains(line.substr(closing), "3")});
  }
  return end;
}

void Tokens::pair_brackets() {
  std::vector<uint32_t> open;
  for (uint32_t index = 0; index < size(); ++index) {
    const char token = text_[tokens_[index].offset];
    const size_t closer = std::string_view(")]}").find(token);
    if (token == '(' || token == '[' || token == '{') {
      open.push_back(index);
    } else if (closer != std::string_view::npos && !open.empty() &&
               text_[tokens_[open.back()].offset] == "([{"[closer]) {
      tokens_[index].partner = open.back();
      tokens_[open.back()].partner = index;
      open.pop_back();
    }
  }
}

bool Tokens::is_word(size_t index) const {
  const std::string_view token = (*this)[index];
  return !token.empty() && is_name_character(token[0]) && !is_digit(token[0]) &&
         !token.ends_with('"');
}

bool Tokens::touches_next(size_t index) const {
  return index < size() - 1 && offset(index) + tokens_[index].length == offset(index + 1);
}

size_t Tokens::partner(size_t index) const {
  return index < size() && tokens_[index].partner != index ? tokens_[index].partner : none;
}

size_t Tokens::skip(size_t index) const {
  return std::max<size_t>(index, tokens_[index].partner) + 1;
}

const Tokens::Origin& Tokens::origin_of(size_t index) const {
  return *std::prev(std::partition_point(origins_.begin(), origins_.end(), [&](const Origin& each) {
    return each.offset <= offset(index);
  }));
}

bool Tokens::is_users(size_t index) const {
  const Origin& origin = origin_of(index);
  // nvcc names the toolkit's headers from its own directory.
  return !origin.is_system && !origin.file.starts_with("include/plcuda/") &&
         !contains(origin.file, "/bin/..");
}

std::string Tokens::place(size_t index) const {
  const Origin& origin = origin_of(index);
  const std::string_view before = text_.substr(origin.offset, offset(index) - origin.offset);
  return fmt::format("line {} of {}", origin.line + std::count(before.begin(), before.end(), '\n'),
                     origin.file);
}

}  // namespace plcuda::compiler
