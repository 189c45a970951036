// Preprocessed C++, as tokens.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace plcuda::compiler {

Error too_complex();

// The views point into the text, which must outlive this.
class Tokens {
 public:
  static constexpr size_t none = SIZE_MAX;

  // Punctuation comes a character at a time, but for "::" and "->".
  explicit Tokens(std::string_view text);

  size_t size() const { return tokens_.size(); }

  // Empty beyond either end. Throws once it has been asked far more often than any real program
  // needs, which keeps every search through the tokens, and all of them together, linear.
  std::string_view operator[](size_t index) const {
    if (++looks_ > most_looks_) {
      throw too_complex();
    }
    return index < size() ? text_.substr(tokens_[index].offset, tokens_[index].length) : "";
  }

  size_t offset(size_t index) const { return tokens_[index].offset; }
  bool is_word(size_t index) const;
  bool touches_next(size_t index) const;

  bool is_left_shift(size_t index) const {
    return (*this)[index] == "<" && (*this)[index + 1] == "<" && touches_next(index);
  }

  // The other bracket of a (), [] or {}, or `none`.
  size_t partner(size_t index) const;

  // The token after this one, or after the brackets that it opens.
  size_t skip(size_t index) const;

  // Whether it is the function's own or from its own headers, and not ours, the system's or the
  // toolkit's.
  bool is_users(size_t index) const;

  std::string_view file(size_t index) const { return origin_of(index).file; }

  // "line 3 of function body"
  std::string place(size_t index) const;

 private:
  struct Token {
    uint32_t offset;
    uint32_t length;
    uint32_t partner;  // Its own index if it has none.
  };

  // What a line marker says of the text from `offset` on.
  struct Origin {
    size_t offset;
    std::string_view file;
    int line;
    bool is_system;
  };

  size_t end_of_token(size_t start) const;
  size_t read_directive(size_t start);
  void pair_brackets();
  const Origin& origin_of(size_t index) const;

  std::string_view text_;
  std::vector<Token> tokens_;
  std::vector<Origin> origins_{{0, "the source", 1, false}};
  uint64_t most_looks_ = 0;
  mutable uint64_t looks_ = 0;
};

}  // namespace plcuda::compiler
