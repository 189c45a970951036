#include "language/row_function.hpp"

#include <set>

#include "base/text.hpp"
#include "channel/column_type.hpp"
#include "language/names.hpp"
#include "language/source_writer.hpp"

namespace plcuda::language {
namespace {

using channel::cpp_name;

void require_scalars(const Interface& interface) {
  const auto is_scalar = [](const Parameter& each) { return each.type.form == abi::Form::scalar; };
  const auto refusal = [](std::string_view what) {
    return Error(sqlstate::invalid_function_definition, "a row function must {}", what)
        .hint(
            "The scalars are boolean, the integers, real, double precision, date, the timestamps, "
            "and other types that are passed by value. Use #plcuda_begin for anything else.");
  };
  if (!std::all_of(interface.arguments.begin(), interface.arguments.end(), is_scalar)) {
    throw refusal("take only scalars");
  }
  if (interface.outputs.size() != 1 || !is_scalar(interface.outputs.front()) ||
      interface.returns_set || interface.has_output_variables) {
    throw refusal("return one scalar, and have no OUT parameter");
  }
}

// What follows "#name" in the line, if it is that directive.
std::optional<std::string_view> after_directive(const Line& line, std::string_view name) {
  if (!starts_with_directive(line.code, name)) {
    return std::nullopt;
  }
  return trim(std::string_view(line.text).substr(line.code.find(name) + name.size()));
}

std::set<std::string> changed_macros(const Body& body) {
  std::set<std::string> names{"is_null"};
  for (const Block* const block : {&body.declarations, &body.entry}) {
    for (const CodeLine& code : block->lines) {
      for (const std::string_view directive : {"define", "undef"}) {
        if (const auto rest = after_directive(code.line, directive)) {
          names.emplace(rest->begin(),
                        std::find_if_not(rest->begin(), rest->end(), is_word_character));
        }
      }
    }
  }
  names.erase("");
  return names;
}

class RowWriter {
 public:
  RowWriter(const Body& body, const Interface& interface) : body_(body), interface_(interface) {}

  std::string write(std::string_view scope) {
    const std::set<std::string> macros = changed_macros(body_);
    add_pragmas("push_macro", macros);
    add_own(fmt::format("#include \"plcuda/row/macros.h\"\nnamespace {} {{", scope));
    add_block(body_.declarations);
    std::string parameters;
    std::string variables;
    for (size_t i = 0; i < interface_.arguments.size(); ++i) {
      add_item(parameters, fmt::format("plcuda::row::Value<{}> plcuda_value{}",
                                       cpp_name(interface_.arguments[i].type.element), i));
      variables += variable(i, fmt::format("arg{}", i + 1));
      if (is_variable_name(interface_.arguments[i].name)) {
        variables += variable(i, interface_.arguments[i].name);
      }
    }
    // The inner braces let the code declare the same names.
    add_own(
        fmt::format("#define is_null(name) is_null(plcuda_null_##name)\n"
                    "inline plcuda::row::Result<{}> plcuda_body({}) {{\n{}{{",
                    cpp_name(interface_.outputs.front().type.element), parameters, variables));
    add_block(body_.entry);
    writer_.add(body_.entry.closing, "} return plcuda::null; } }");
    for (const std::string& macro : macros) {
      add_own("#undef " + macro);
    }
    add_pragmas("pop_macro", macros);
    return writer_.take();
  }

 private:
  void add_own(std::string_view text) { writer_.add({"generated code", 1}, text); }

  // They keep the C library's macros for the next function. NVRTC has neither those nor the
  // pragmas.
  void add_pragmas(std::string_view pragma, const std::set<std::string>& macros) {
    add_own("#ifndef __CUDACC_RTC__");
    for (const std::string& macro : macros) {
      add_own(fmt::format("#pragma {}(\"{}\")", pragma, macro));
    }
    add_own("#endif");
  }

  void add_block(const Block& block) {
    for (const auto& [location, line] : block.lines) {
      if (const auto header = after_directive(line, "include")) {
        require_known(*header, location);
        // A comment may start or end in the rest of the line.
        writer_.add(location, line.text.substr(0, line.code.find('#')) +
                                  std::string(header->substr(header->find('>') + 1)));
      } else {
        writer_.add(location, line.text);
      }
    }
  }

  static void require_known(std::string_view header, const Location& location) {
    if (!starts_with_any(header,
                         {"<math.h>", "<cmath>", "<stdint.h>", "<cstdint>", "<float.h>", "<cfloat>",
                          "<limits.h>", "<climits>", "<assert.h>", "<cassert>"})) {
      throw location.error(sqlstate::feature_not_supported, "a row function cannot include files")
          .hint("It has CUDA's maths and the integer types without any.");
    }
  }

  // As in other functions, a NULL is an error unless the code looks for it.
  std::string variable(size_t index, const std::string& name) const {
    const auto is_tested_as = [this](const std::string& each) {
      return !each.empty() && tests_for_null(body_, each);
    };
    const bool needs_value = !interface_.is_strict && may_use_variable(body_, name) &&
                             !is_tested_as(interface_.arguments[index].name) &&
                             !is_tested_as(fmt::format("arg{}", index + 1));
    return fmt::format(
        R"(#ifndef {1}
[[maybe_unused]] const plcuda::null_flag plcuda_null_{1}{{plcuda_value{0}.is_null}};
[[maybe_unused]] {2} {1} = plcuda_value{0}.is_null ? 0 : plcuda_value{0}.value;
{3}#endif
)",
        index, name, cpp_name(interface_.arguments[index].type.element),
        needs_value
            ? fmt::format("plcuda::row::require_value(plcuda_value{0}.is_null, {0}, \"{1}\");\n",
                          index, name)
            : "");
  }

  const Body& body_;
  const Interface& interface_;
  SourceWriter writer_;
};

}  // namespace

std::string row_function_code(const Body& body, const Interface& interface,
                              std::string_view scope) {
  require_scalars(interface);
  return RowWriter(body, interface).write(scope);
}

compiler::Program row_function_program(const Body& body, const Interface& interface) {
  const std::string code = row_function_code(body, interface, "plcuda_function");
  std::string values;
  for (size_t i = 0; i < interface.arguments.size(); ++i) {
    add_item(
        values,
        fmt::format("\n      {{from_word<{}>(call->arguments[{}]), plcuda_argument_is_null({})}}",
                    cpp_name(interface.arguments[i].type.element), i, i),
        ",");
  }
  compiler::Program program;
  program.source = fmt::format(R"(#include "plcuda/row.h"
{}
void plcuda_entry(plcuda::abi::Call* call) {{
  using namespace plcuda::abi;
  const auto result = plcuda_function::plcuda_body({});
  call->result = to_word(result.value);
  call->result_is_null = result.is_null;
}}
)",
                               code, values);
  program.kind = compiler::Program::Kind::row;
  program.may_be_classic = false;
  program.is_concurrent = true;
  return program;
}

}  // namespace plcuda::language
