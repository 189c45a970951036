#include "channel/protocol.hpp"

#include <algorithm>
#include <cstring>

#include "base/text.hpp"

namespace plcuda::channel {
namespace {

template <size_t Size>
void store_text(char (&field)[Size], const std::string& text) {
  field[text.copy(field, Size - 1)] = '\0';
}

template <size_t Size>
std::string_view load_text(const char (&field)[Size]) {
  return {field, strnlen(field, Size)};
}

}  // namespace

void Failure::store(const Error& error) {
  state = error.state();
  store_text(message, error.message());
  store_text(detail, error.detail());
  store_text(hint, error.hint());
}

Error Failure::load() const {
  SqlState code = state;
  code.back() = '\0';
  const bool well_formed = std::all_of(
      code.begin(), code.end() - 1, [](char c) { return is_digit(c) || (c >= 'A' && c <= 'Z'); });
  return Error(well_formed ? code : sqlstate::external_routine_exception, "{}", load_text(message))
      .detail("{}", load_text(detail))
      .hint("{}", load_text(hint));
}

}  // namespace plcuda::channel
