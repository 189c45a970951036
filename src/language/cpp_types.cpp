#include "language/cpp_types.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "channel/column_type.hpp"

namespace plcuda::language {
namespace {

using abi::Form;
using channel::cpp_name;

// Any text, with nothing in it that the compiler could take for code.
std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    literal += is_word_character(c) ? std::string(1, c)
                                    : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return literal + "\"";
}

std::string form_value(Form form) {
  return fmt::format("plcuda::abi::Form{{{}}}", static_cast<int>(form));
}

}  // namespace

std::string_view classic_argument_type(Passing passing) {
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
    case Passing::filter:
      return "void*";
    case Passing::store:
      return "GstoreIpcMapping*";
    case Passing::varlena:
      break;
  }
  return "varlena*";
}

// Wider than an argument's type, so that any pointer and any truth value can be returned.
std::string_view classic_result_type(Passing passing) {
  if (passing == Passing::fixed_length || passing == Passing::varlena) {
    return "const void*";
  }
  return passing == Passing::boolean ? "bool" : classic_argument_type(passing);
}

std::string typed_value(const Parameter& argument, size_t index, bool is_column_major) {
  const CppType& type = argument.type;
  const std::string identity = fmt::format("{}, {}", index, string_literal(argument.name));
  switch (type.form) {
    case Form::scalar:
      return fmt::format("static_cast<{}>(value)", cpp_name(type.element));
    case Form::fixed:
    case Form::opaque:
      return "value";
    case Form::array:
    case Form::vector:
    case Form::bytes:
      return fmt::format("plcuda::detail::array_argument<{}>({}, {}, {})", cpp_name(type.element),
                         identity, form_value(type.form), is_column_major);
    case Form::text:
      return "plcuda::detail::text_argument(value)";
    case Form::bits:
      return fmt::format("plcuda::detail::bits_argument({}, value)", identity);
    case Form::strings:
      return fmt::format("plcuda::strings(plcuda_strings_of_argument({}))", identity);
    case Form::bit_strings:
      return fmt::format("plcuda::bit_strings(plcuda_strings_of_argument({}), value)", identity);
    case Form::row_mask:
      return fmt::format("plcuda::row_mask({})", index);
    case Form::table:
      break;
  }
  return fmt::format("plcuda::table({})", identity);
}

std::string variable_type(const CppType& type, bool is_set) {
  if (type.form == Form::strings ||
      (is_set && is_one_of_forms(type.form, {Form::text, Form::bytes}))) {
    return "plcuda::strings";
  }
  if (is_set || is_one_of_forms(type.form, {Form::array, Form::vector, Form::bytes})) {
    return fmt::format("plcuda::array<{}>", cpp_name(type.element));
  }
  if (is_one_of_forms(type.form, {Form::text, Form::bits})) {
    return type.form == Form::text ? "plcuda::text" : "plcuda::bits";
  }
  return fmt::format("plcuda::output<{}>",
                     type.form == Form::scalar ? cpp_name(type.element) : "const void*");
}

std::string result_type(const CppType& type, bool is_set) {
  if (is_set) {
    return fmt::format("plcuda::rows_result<{}>", variable_type(type, true));
  }
  if (is_one_of_forms(type.form, {Form::text, Form::bytes})) {
    return type.form == Form::text ? "plcuda::text_result" : "plcuda::bytes_result";
  }
  return is_plain(type) ? variable_type(type, false)
                        : fmt::format("plcuda::result<{}>", variable_type(type, false));
}

std::string output_type(const Parameter& output, size_t number, bool is_column_major, bool is_set) {
  const std::string name = output.name.empty() ? fmt::format("column{}", number) : output.name;
  return fmt::format("{{{}, {}, {}, {}, {}, {}}}", number != 0 ? string_literal(name) : "nullptr",
                     form_value(output.type.form), output.type.element_oid, output.type.length,
                     is_column_major, is_set);
}

}  // namespace plcuda::language
