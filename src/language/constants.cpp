#include "language/constants.hpp"

#include <cmath>

#include "channel/column_type.hpp"
#include "language/names.hpp"
#include "plcuda/abi.h"

namespace plcuda::language {
namespace {

using Part = SpecializedName::Part;

std::string literal_of(double value) {
  const char* const sign = std::signbit(value) ? "-" : "";
  if (std::isnan(value)) {
    return "__builtin_nan(\"\")";
  }
  return std::isinf(value) ? fmt::format("{}__builtin_huge_val()", sign)
                           : fmt::format("{:a}", value);
}

std::string literal_of(Passing passing, uint64_t word) {
  switch (passing) {
    case Passing::boolean:
      return abi::from_word<uint8_t>(word) != 0 ? "true" : "false";
    case Passing::int8:
      return std::to_string(abi::from_word<int8_t>(word));
    case Passing::int16:
      return std::to_string(abi::from_word<int16_t>(word));
    case Passing::int32:
      return std::to_string(abi::from_word<int32_t>(word));
    case Passing::float32:
      return literal_of(abi::from_word<float>(word));
    case Passing::float64:
      return literal_of(abi::from_word<double>(word));
    default:
      return fmt::format("static_cast<int64_t>({}ULL)", word);  // The least has no literal.
  }
}

size_t find_argument(const SpecializedName& wanted, const Interface& interface) {
  const auto has_the_name = [&wanted](const Parameter& each) { return each.name == wanted.name; };
  const auto refusal = [&wanted](SqlState state, std::string_view reason) {
    return wanted.location.error(state, "#plcuda_specialize cannot take \"{}\": {}", wanted.name,
                                 reason);
  };
  const auto found =
      std::find_if(interface.arguments.begin(), interface.arguments.end(), has_the_name);
  if (found == interface.arguments.end()) {
    throw refusal(sqlstate::undefined_object, "no argument has that name");
  }
  if (!is_variable_name(wanted.name)) {
    throw refusal(sqlstate::syntax_error, "it cannot be the name of a C++ variable");
  }
  if (std::any_of(interface.outputs.begin(), interface.outputs.end(), has_the_name)) {
    throw refusal(sqlstate::syntax_error, "it is an output too");
  }
  const abi::Form form = found->type.form;
  if (wanted.part == Part::value && form != abi::Form::scalar) {
    throw refusal(sqlstate::datatype_mismatch, "it is not a scalar")
        .hint("Of an array, name the width or the height: {}.width.", wanted.name);
  }
  if (wanted.part != Part::value && form != abi::Form::array && form != abi::Form::vector) {
    throw refusal(sqlstate::datatype_mismatch, "it is not an array of fixed-length elements");
  }
  return found - interface.arguments.begin();
}

}  // namespace

std::vector<Constant> find_constants(const Body& body, const Interface& interface) {
  std::vector<Constant> constants;
  constants.reserve(body.specialized.size());
  for (const SpecializedName& wanted : body.specialized) {
    constants.push_back({find_argument(wanted, interface), wanted.part});
  }
  return constants;
}

std::string declaration_of(const Constant& constant, const Parameter& argument) {
  if (constant.part != Part::value) {
    return fmt::format("constexpr size_t {}_{} = {};", argument.name,
                       constant.part == Part::width ? "width" : "height", constant.value);
  }
  return fmt::format("constexpr {} {} = {};", channel::cpp_name(argument.type.element),
                     argument.name, literal_of(argument.type.passing, constant.value));
}

}  // namespace plcuda::language
