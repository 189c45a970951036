#pragma once

#include <map>

#include "compiler/tokens.hpp"

namespace plcuda::compiler {

// Changes to tokens. All between the tokens stays, so each line keeps its number.
class Edits {
 public:
  explicit Edits(const Tokens& tokens) : tokens_(tokens) {}

  void replace(size_t index, std::string_view text) { at(index).token = text; }
  void remove(size_t first, size_t end) {
    for (size_t index = first; index < end; ++index) {
      replace(index, "");
    }
  }

  // What is added later stands nearer to the token.
  void add_before(size_t index, std::string_view text) { at(index).before += text; }
  void add_after(size_t index, std::string_view text) { at(index).after.insert(0, text); }

  // The tokens as they were written, on one line.
  std::string spell(size_t first, size_t end) const {
    std::string text;
    for (size_t index = first; index < end; ++index) {
      text.append(tokens_[index]).append(tokens_.touches_next(index) && index + 1 < end ? "" : " ");
    }
    charge(text.size());
    return text;
  }

  std::string apply_to(std::string_view text) const {
    std::string result;
    size_t copied = 0;
    for (const auto& [index, edit] : edits_) {
      result.append(text.substr(copied, tokens_.offset(index) - copied));
      result.append(edit.before).append(edit.token).append(edit.after);
      copied = tokens_.offset(index) + tokens_[index].size();
    }
    return result.append(text.substr(copied));
  }

 private:
  struct Edit {
    std::string before;
    std::string token;
    std::string after;
  };

  // A launch inside the name of another's kernel is copied once for each, and an edit is large.
  void charge(size_t bytes) const {
    constexpr size_t most_bytes = size_t{128} << 20;
    if ((bytes_ += bytes) > most_bytes) {
      throw too_complex();
    }
  }

  Edit& at(size_t index) {
    charge(sizeof(Edit) + tokens_[index].size());
    return edits_.try_emplace(index, Edit{"", std::string(tokens_[index]), ""}).first->second;
  }

  const Tokens& tokens_;
  std::map<size_t, Edit> edits_;
  mutable size_t bytes_ = 0;
};

}  // namespace plcuda::compiler
