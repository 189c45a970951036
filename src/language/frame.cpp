#include "language/frame.hpp"

#include "base/text.hpp"
#include "compiler/program.hpp"
#include "language/cpp_types.hpp"
#include "language/names.hpp"

namespace plcuda::language {
namespace {

using abi::Form;
using Part = SpecializedName::Part;

class Framer {
 public:
  Framer(const Body& body, const Interface& interface, const std::vector<Constant>& constants)
      : body_(body), interface_(interface), constants_(constants) {}

  Frame make() {
    refuse_withheld_names();
    for (const Constant& constant : constants_) {
      constant_lines_ += "[[maybe_unused]] " +
                         declaration_of(constant, interface_.arguments[constant.argument]) + "\n";
    }
    for (size_t i = 0; i < interface_.arguments.size(); ++i) {
      add_argument(i);
    }
    const std::string entry = interface_.has_output_variables || interface_.outputs.empty()
                                  ? entry_with_output_variables()
                                  : entry_with_result();
    frame_.opening = fmt::format("static {} plcuda_main(bool& plcuda_result_is_null{})",
                                 result_type_, parameters_);
    frame_.head =
        fmt::format(R"(#include "plcuda/prelude.h"
{}
{}{};

void plcuda_entry(plcuda::abi::Call* call) {{
  using namespace plcuda::abi;
{}{}}}

)",
                    headers(), definitions_, frame_.opening,
                    is_typed_ && is_column_major() ? "  plcuda_use_column_major();\n" : "", entry);
    if (!constants_.empty()) {
      frame_.head +=
          fmt::format("namespace plcuda_constants {{\n{}}}\nusing namespace plcuda_constants;\n\n",
                      constant_lines_);
    }
    return std::move(frame_);
  }

 private:
  // Code that means the column would otherwise fail obscurely, or get something else of that name.
  void refuse_withheld_names() const {
    for (const std::string& name : interface_.withheld_names) {
      if (is_variable_name(name) && !is_numbered(name, "out") && has_word(body_, name) &&
          may_use_variable(body_, name)) {
        throw Error(sqlstate::insufficient_privilege,
                    "function uses the name \"{}\", which is a column of a result type that no "
                    "superuser owns",
                    name)
            .detail("The type's owner could otherwise change what the code means.")
            .hint(
                "Write out1, out2 and so on, declare the columns as OUT parameters, or give the "
                "type to a superuser.");
      }
    }
  }

  bool is_column_major() const { return body_.matrix_order == MatrixOrder::column; }
  bool is_column_major(const CppType& type) const {
    return is_column_major() && type.follows_matrix_order;
  }

  bool is_output_name(const std::string& name) const {
    for (size_t i = 0; interface_.has_output_variables && i < interface_.outputs.size(); ++i) {
      if (name == interface_.outputs[i].name || name == fmt::format("out{}", i + 1)) {
        return true;
      }
    }
    return false;
  }

  void use_type(const CppType& type) {
    is_typed_ = true;
    uses_text_ |= is_one_of_forms(type.form, {Form::text, Form::strings, Form::bit_strings}) ||
                  (type.form == Form::bytes && interface_.returns_set);
    uses_half_ |= type.element == abi::Element{abi::Element::Kind::floating, 2};
  }

  std::string classic_value(size_t index) const {
    return fmt::format("from_word<{}>(call->arguments[{}])",
                       classic_argument_type(interface_.arguments[index].type.passing), index);
  }

  // Defines plcuda_argumentN, which makes the typed value of the classic one.
  void define_conversion(size_t index) {
    const Parameter& argument = interface_.arguments[index];
    std::string value = typed_value(argument, index, is_column_major(argument.type));
    for (const Constant& constant : constants_) {
      if (constant.argument == index && constant.part == Part::width) {
        value = fmt::format("plcuda::detail::with_width<{}, {}>({})", constant.value,
                            is_column_major(), value);
      } else if (constant.argument == index && constant.part == Part::height) {
        value = fmt::format("plcuda::detail::with_height<{}>({})", constant.value, value);
      }
    }
    definitions_ += fmt::format(
        "[[maybe_unused]] static auto plcuda_argument{}([[maybe_unused]] {} value) {{\n"
        "  return {};\n}}\n",
        index + 1, classic_argument_type(argument.type.passing), value);
    if (!is_plain(argument.type)) {
      use_type(argument.type);
    }
  }

  // A plain variable cannot notice its use, so it is checked at the start. If the compiler then
  // says that it is unused, the program is built again without it.
  std::string variable_for(size_t index) {
    const Parameter& argument = interface_.arguments[index];
    const bool checks_itself = !is_plain(argument.type) && argument.type.form != Form::text;
    const bool is_tested = !checks_itself && tests_for_null(body_, argument.name);
    const std::string value = fmt::format("plcuda_argument{0}(arg{0})", index + 1);
    if (checks_itself || interface_.is_strict || is_tested || body_.mentions("PLCUDA_ARG_ISNULL")) {
      uses_abi_ |= is_tested;
      return fmt::format(
          "[[maybe_unused]] auto {} = {};{}\n", argument.name, value,
          is_tested ? fmt::format(" plcuda_register_variable({}, &{});", index, argument.name)
                    : "");
    }
    uses_abi_ = true;
    return fmt::format(R"(plcuda_require_value({0}, "{1}");
const auto plcuda_value{0} = {2};
#pragma GCC diagnostic push
#pragma GCC diagnostic warning "-Wunused-variable"
auto {1} = plcuda_value{0};
#pragma GCC diagnostic pop
)",
                       index, argument.name, value);
  }

  void add_argument(size_t index) {
    const Parameter& argument = interface_.arguments[index];
    parameters_ +=
        fmt::format(", {} arg{}", classic_argument_type(argument.type.passing), index + 1);
    values_ += ",\n      " + classic_value(index);

    const auto constant =
        std::find_if(constants_.begin(), constants_.end(),
                     [index](const Constant& each) { return each.argument == index; });
    const bool is_wanted = is_variable_name(argument.name) && !is_output_name(argument.name) &&
                           may_use_variable(body_, argument.name);
    frame_.has_variable.push_back(is_wanted);
    if (!is_wanted) {
      return;
    }
    if (constant != constants_.end() && constant->part == Part::value) {
      frame_.variables += fmt::format(
          "[[maybe_unused]] constexpr auto {0} = plcuda_constants::{0};\n", argument.name);
      if (tests_for_null(body_, argument.name)) {
        frame_.variables +=
            fmt::format("plcuda_register_variable({}, &{});\n", index, argument.name);
      }
      return;
    }
    define_conversion(index);
    frame_.variables +=
        fmt::format("#if !defined({}) && !defined({})\n{}#endif\n", argument.name,
                    compiler::hiding_macro(frame_.optional_variables.size()), variable_for(index));
    frame_.optional_variables.push_back(argument.name);
  }

  std::string call_of_main() const {
    return fmt::format("plcuda_main(call->result_is_null{})", values_);
  }

  // The statement that gives the worker an output.
  std::string hand_over(size_t index, std::string_view variable) const {
    const Parameter& output = interface_.outputs[index];
    if (output.type.form == Form::scalar && !interface_.returns_set && !interface_.returns_record) {
      return fmt::format(
          "  call->result_is_null |= {0}.is_null();\n"
          "  call->result = plcuda::detail::value_of({0}).word;\n",
          variable);
    }
    return fmt::format("  plcuda::detail::add_output({},\n      {});\n",
                       output_type(output, interface_.has_output_variables ? index + 1 : 0,
                                   is_column_major(output.type), interface_.returns_set),
                       variable);
  }

  std::string entry_with_result() {
    const CppType& type = interface_.outputs.front().type;
    frame_.closing = "plcuda_result_is_null = true; return {};";
    const bool takes_strings = is_one_of_forms(type.form, {Form::text, Form::bytes});
    if (!interface_.returns_set && !names_our_namespace_ &&
        (is_plain(type) || !(is_typed_ || takes_strings))) {
      result_type_ = classic_result_type(type.passing);
      return fmt::format("  call->result = to_word({});\n", call_of_main());
    }
    if (takes_strings && !interface_.returns_set) {
      is_typed_ = true;  // These take a string without its header.
    } else {
      use_type(type);
    }
    result_type_ = "plcuda_result";
    definitions_ +=
        fmt::format("using plcuda_result = {};\n", result_type(type, interface_.returns_set));
    return fmt::format("  const plcuda_result result = {};\n{}", call_of_main(),
                       hand_over(0, "result"));
  }

  std::string first_value_of(const Parameter& output) {
    if (output.input < 0 || interface_.returns_set) {
      return "{}";
    }
    define_conversion(output.input);
    const std::string value =
        fmt::format("plcuda_argument{}({})", output.input + 1, classic_value(output.input));
    return output.type.form == Form::scalar
               ? fmt::format(" = plcuda::detail::scalar_argument({}, {})", output.input, value)
               : fmt::format("({})", value);
  }

  std::string entry_with_output_variables() {
    result_type_ = "void";
    std::string before;
    std::string after;
    for (size_t i = 0; i < interface_.outputs.size(); ++i) {
      const Parameter& output = interface_.outputs[i];
      const std::string variable = fmt::format("out{}", i + 1);
      use_type(output.type);
      definitions_ += fmt::format("using plcuda_{} = {};\n", variable,
                                  variable_type(output.type, interface_.returns_set));
      before += fmt::format("  plcuda_{0} {0}{1};\n", variable, first_value_of(output));
      parameters_ += fmt::format(", plcuda_{0}& {0}", variable);
      values_ += ", " + variable;
      after += hand_over(i, variable);
      if (is_variable_name(output.name) && !is_numbered(output.name, "out")) {
        frame_.variables += fmt::format("#ifndef {0}\n[[maybe_unused]] auto& {0} = {1};\n#endif\n",
                                        output.name, variable);
      }
    }
    return fmt::format("{}  {};\n{}", before, call_of_main(), after);
  }

  // A program pays for each only if it may need it.
  std::string headers() {
    const auto mentions_any = [this](std::initializer_list<std::string_view> names) {
      return std::any_of(names.begin(), names.end(),
                         [this](std::string_view name) { return body_.mentions(name); });
    };
    const auto uses_any = [this](std::initializer_list<std::string_view> words) {
      return names_our_namespace_ &&
             std::any_of(words.begin(), words.end(),
                         [this](std::string_view word) { return has_word(body_, word); });
    };
    const bool has_store =
        std::any_of(interface_.arguments.begin(), interface_.arguments.end(),
                    [](const Parameter& each) { return each.type.form == Form::table; });
    frame_.uses_cublas = uses_any({"cublas"});

    const std::pair<bool, std::string_view> candidates[] = {
        {uses_half_ || body_.mentions("cl_half") || uses_any({"__half"}), "<cuda_fp16.h>"},
        {has_store || mentions_any({"GstoreIpc", "kern_data_store", "kern_colmeta", "__kds_unpack",
                                    "KDS_", "GSTORE_FDW_"}),
         "\"plcuda/classic/gstore.h\""},
        {has_store || mentions_any({"pglz_decompress", "VARATT_IS_COMPRESSED", "TOAST_COMPRESS_"}),
         "\"plcuda/classic/pglz.h\""},
        {uses_abi_ && !is_typed_, "\"plcuda/typed/abi.h\""},
        {is_typed_, "\"plcuda/typed.h\""},
        {uses_text_ || uses_any({"text", "strings", "bit_strings", "make_strings", "format"}),
         "\"plcuda/text.h\""},
        {frame_.uses_cublas, "\"plcuda/cublas.h\""},
    };
    std::string lines;
    for (const auto& [is_needed, header] : candidates) {
      lines += is_needed ? fmt::format("#include {}\n", header) : "";
    }
    return lines;
  }

  const Body& body_;
  const Interface& interface_;
  const std::vector<Constant>& constants_;
  const bool names_our_namespace_ = names_our_namespace(body_);

  Frame frame_;
  std::string constant_lines_;
  std::string definitions_;
  std::string result_type_;
  std::string parameters_;
  std::string values_;
  bool is_typed_ = names_our_namespace_;
  bool uses_abi_ = false;
  bool uses_text_ = false;
  bool uses_half_ = false;
};

}  // namespace

Frame frame_for(const Body& body, const Interface& interface,
                const std::vector<Constant>& constants) {
  return Framer(body, interface, constants).make();
}

}  // namespace plcuda::language
