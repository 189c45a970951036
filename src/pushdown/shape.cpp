#include "pushdown/shape.hpp"

#include "base/text.hpp"
#include "language/row_function.hpp"

namespace plcuda::pushdown {
namespace {

using channel::QueryMode;

// A light query is bound by memory, so a thread loads several rows at once. The code is repeated
// for each, which for a heavy one would only cost registers and compile time.
unsigned rows_at_once(const Inputs& inputs) {
  constexpr size_t most_light_operations = 40;
  constexpr size_t most_light_columns = 6;
  const bool is_light = inputs.row_functions.empty() && !inputs.has_maths &&
                        inputs.operations <= most_light_operations &&
                        inputs.columns.size() <= most_light_columns;
  return is_light ? 4 : 1;
}

std::string columns_definition(const Inputs& inputs) {
  std::string loads;
  std::string members;
  for (size_t i = 0; i < inputs.columns.size(); ++i) {
    loads += fmt::format("{} c{}(arguments.columns[{}], first)", i == 0 ? " :" : ",", i, i);
    members += fmt::format("    Run<{}, Rows> c{};\n", cpp_name(inputs.columns[i].type), i);
  }
  return fmt::format(R"(  template <unsigned Rows>
  struct Columns {{
    __forceinline__ Columns(const Arguments& arguments, uint32_t first){} {{}}
{}  }};
)",
                     loads, members);
}

std::string totals_definition(const std::vector<Aggregate>& aggregates) {
  std::string members;
  std::string names;
  for (size_t i = 0; i < aggregates.size(); ++i) {
    members += fmt::format("    {} t{};\n", aggregates[i].accumulator(), i);
    add_item(names, fmt::format("t{}", i));
  }
  return fmt::format(R"(  struct Totals {{
    template <class Visit>
    __forceinline__ void visit(Visit each) const {{ each({}); }}
{}  }};
)",
                     names, members);
}

std::string row_method(std::string_view head, std::string_view last_parameter,
                       std::string_view body) {
  return fmt::format(R"(  template <class Loaded>
  static __forceinline__ {}(Evaluation& row, const Loaded& columns, unsigned i{}) {{
{}  }}
)",
                     head, last_parameter, body);
}

}  // namespace

template <class Add>
bool Shape::attempt(Add add) {
  Inputs before = inputs_;
  try {
    add();
    return true;
  } catch (const Unpushable& unpushable) {
    inputs_ = std::move(before);
    refused_part_ = unpushable.part;
    return false;
  }
}

bool Shape::add_condition(const void* expression) {
  return attempt([&] {
    add_item(conditions_, fmt::format("is_true({})", code_of(expression).text), " &&\n        ");
  });
}

bool Shape::add_output(const void* expression) {
  return results_ < query::most_results && attempt([&] {
           statements_ +=
               fmt::format("    results.set({}, {});\n", results_, code_of(expression).text);
           ++results_;
         });
}

bool Shape::add_aggregate(const Aggref& call) {
  const std::optional<Aggregate> aggregate = Aggregate::find(call);
  return aggregate && results_ < query::most_results && attempt([&] {
           const std::string filter =
               call.aggfilter != nullptr
                   ? fmt::format("if (is_true({})) ", code_of(call.aggfilter).text)
                   : "";
           const std::string value =
               call.args != NIL ? code_of(pg::as<TargetEntry>(linitial(call.args)).expr).text
                                : "truth_of(true)";
           statements_ +=
               fmt::format("    {}totals.t{}.add(row, {});\n", filter, results_++, value);
           aggregates_.push_back(*aggregate);
         });
}

std::string Shape::work_on_accepted_row() const {
  if (mode_ == QueryMode::totals) {
    return totals_definition(aggregates_) + row_method("void add", ", Totals& totals", statements_);
  }
  return mode_ == QueryMode::rows ? row_method("void produce", ", Results& results", statements_)
                                  : "";
}

std::string Shape::definition() const {
  return fmt::format(
      R"(namespace plcuda::query {{
struct Shape {{
  static constexpr bool may_abandon = {};
  static constexpr unsigned rows_at_once = {};
{}{}{}}};
__forceinline__ void run(const Arguments& arguments) {{ {}_rows<Shape>(arguments); }}
}}
)",
      !inputs_.row_functions.empty(), rows_at_once(inputs_), columns_definition(inputs_),
      row_method("bool accepts", "",
                 fmt::format("    return {};\n", conditions_.empty() ? "true" : conditions_)),
      work_on_accepted_row(),
      mode_ == QueryMode::totals ? "total"
      : mode_ == QueryMode::rows ? "select"
                                 : "mask");
}

std::string Shape::identity() const {
  std::string identity = definition();
  for (const auto& function : inputs_.row_functions) {
    identity += function->as_is.id();
  }
  return identity;
}

// Our headers come first, out of the reach of whatever a row function declares.
std::string Shape::source() const {
  std::string functions;
  for (size_t i = 0; i < inputs_.row_functions.size(); ++i) {
    const language::Procedure& function = *inputs_.row_functions[i];
    functions += language::row_function_code(function.body, function.signature.interface,
                                             row_function_scope(i));
  }
  return fmt::format(R"(#define PLCUDA_QUERY
#include "plcuda/row.h"
#include "plcuda/query/{}.h"
{}#line 1 "generated code"
{}#include "plcuda/query/kernel.h"
)",
                     mode_ == QueryMode::totals ? "totals" : "selection", functions, definition());
}

}  // namespace plcuda::pushdown
