#include "pushdown/translator.hpp"

#include "base/text.hpp"
#include "pg/lists.hpp"
#include "plcuda/query/abi.h"
#include "pushdown/operations.hpp"

extern "C" {
#include <utils/lsyscache.h>
}

namespace plcuda::pushdown {
namespace {

using Kind = Operation::Kind;
using Use = Parameter::Use;
using pg::as;

// This bounds the compiler's time, and the depth of our own recursion.
constexpr size_t most_operations = 500;

template <class T>
size_t index_in(std::vector<T>& items, const T& item) {
  const size_t index = std::find(items.begin(), items.end(), item) - items.begin();
  if (index == items.size()) {
    items.push_back(item);
  }
  return index;
}

Scalar require_scalar(Oid type, const Node* part) {
  const std::optional<Scalar> scalar = scalar_of(type);
  if (!scalar) {
    throw Unpushable{part};
  }
  return *scalar;
}

Scalar type_of(const Node* node) { return require_scalar(exprType(node), node); }
const Node* nth(const List* list, int index) { return pg::node(list_nth(list, index)); }

std::string applied(std::string_view operation, std::string_view operands) {
  return fmt::format("row.apply<operations::{}>({})", operation, operands);
}

std::string applied(std::string_view operation, Scalar type, std::string_view operands) {
  return applied(fmt::format("{}<{}>", operation, cpp_name(type)), operands);
}

std::string cast(const Code& code, Scalar to) {
  return applied(fmt::format("cast<{}, {}>", cpp_name(to), cpp_name(code.type)), code.text);
}

std::string widened(const Code& code, Scalar to) {
  if (code.type == to) {
    return code.text;
  }
  return code.type == Scalar::date ? applied("date_to_compare", code.text) : cast(code, to);
}

std::string compared(std::string_view comparison, const Code& left, const Code& right) {
  const Scalar common = std::max(left.type, right.type);
  return applied(comparison, common, widened(left, common) + ", " + widened(right, common));
}

std::string deferred(std::string_view statements) {
  return fmt::format("[&] {{ {} }}", statements);
}

class Translator {
 public:
  Translator(const List* below, Inputs& inputs) : below_(below), inputs_(inputs) {}

  Code translate(const Node* node) {
    const Scalar type = type_of(node);
    if (++inputs_.operations > most_operations) {
      throw Unpushable{node};
    }
    return {is_same_for_every_row(node) ? parameter({node, type, Use::value}) : text_of(node, type),
            type};
  }

 private:
  std::string text_of(const Node* node, Scalar type) {
    switch (nodeTag(node)) {
      case T_Var:
        return column(node, type);
      case T_RelabelType:
        return relabelled(node, type);
      case T_FuncExpr:
        return call(node, as<FuncExpr>(node).funcid, as<FuncExpr>(node).args, type);
      case T_OpExpr:
        return call(node, function_of(node), as<OpExpr>(node).args, type);
      case T_DistinctExpr:
        return with_equality(node, "are_distinct(a, b, {})");
      case T_NullIfExpr:
        return with_equality(node, "null_if(a, {})");
      case T_ScalarArrayOpExpr:
        return list_test(node);
      case T_BoolExpr:
        return logic(as<BoolExpr>(node));
      case T_NullTest:
        return fmt::format("truth_of({}{}.is_null)",
                           as<NullTest>(node).nulltesttype == IS_NULL ? "" : "!",
                           text(as<NullTest>(node).arg));
      case T_BooleanTest:
        return truth_test(as<BooleanTest>(node));
      case T_CaseExpr:
        return choice(as<CaseExpr>(node));
      case T_CaseTestExpr:
        return fmt::format("subject{}", subjects_);
      case T_CoalesceExpr:
        return fmt::format("coalesce<{}>({})", cpp_name(type),
                           each_deferred(as<CoalesceExpr>(node).args));
      case T_MinMaxExpr:
        return fmt::format("extreme<operations::{}<{}>>({})",
                           as<MinMaxExpr>(node).op == IS_LEAST ? "lt" : "gt", cpp_name(type),
                           each(as<MinMaxExpr>(node).args));
      default:
        throw Unpushable{node};
    }
  }

  std::string text(const void* node) { return translate(pg::node(node)).text; }

  std::string each(const List* nodes, std::optional<Scalar> widened_to = std::nullopt) {
    std::string list;
    for (const Node* const node : pg::items<Node>(nodes)) {
      const Code code = translate(node);
      add_item(list, widened(code, widened_to.value_or(code.type)));
    }
    return list;
  }

  std::string each_deferred(const List* nodes) {
    std::string list;
    for (const Node* const node : pg::items<Node>(nodes)) {
      add_item(list, deferred("return " + text(node) + ";"));
    }
    return list;
  }

  std::string column(const Node* node, Scalar type) {
    const Var* var = &as<Var>(node);
    if (var->varno == OUTER_VAR) {
      var = &as<Var>(as<TargetEntry>(nth(below_, var->varattno - 1)).expr);
    }
    if (!IsA(var, Var) || var->varattno <= 0) {
      throw Unpushable{node};
    }
    const size_t index = index_in(inputs_.columns, {static_cast<size_t>(var->varattno - 1), type});
    if (index >= query::most_columns) {
      throw Unpushable{node};
    }
    return fmt::format("columns.c{}[i]", index);
  }

  std::string parameter(const Parameter& added) {
    if (inputs_.parameters.size() >=
        (added.is_at_hand() ? query::most_parameters : query::most_pending_parameters)) {
      throw Unpushable{added.expression};
    }
    inputs_.parameters.push_back(added);
    const std::string_view type = added.use == Use::list    ? "List"
                                  : added.use == Use::zoned ? cpp_name(Scalar::timestamptz)
                                                            : cpp_name(added.type);
    return fmt::format("row.parameter{}<{}>({})", added.is_at_hand() ? "" : "_if_ready", type,
                       inputs_.parameters.size() - 1);
  }

  std::string relabelled(const Node* node, Scalar type) {
    Code code = translate(pg::node(as<RelabelType>(node).arg));
    if (code.type != type) {
      throw Unpushable{node};
    }
    return std::move(code.text);
  }

  // Each of the nodes that this is for starts like an OpExpr.
  static Oid function_of(const Node* node) {
    const auto& operation = as<OpExpr>(node);
    return OidIsValid(operation.opfuncid) ? operation.opfuncid
                                          : pg::call([&] { return get_opcode(operation.opno); });
  }

  static std::string_view comparison_of(const Node* node) {
    const std::optional<Operation> operation = find_operation(function_of(node));
    if (!operation || operation->kind != Kind::comparison) {
      throw Unpushable{node};
    }
    return operation->name;
  }

  // A kernel knows no time zones, so only a parameter can be brought to a timestamptz.
  Code operand(const Node* comparison, const Node* own, const Node* other) {
    if (type_of(other) != Scalar::timestamptz || type_of(own) == Scalar::timestamptz) {
      return translate(own);
    }
    if (!is_same_for_every_row(own)) {
      throw Unpushable{comparison};
    }
    return {parameter({own, type_of(own), Use::zoned}), Scalar::timestamptz};
  }

  std::pair<Code, Code> operands(const Node* comparison, const List* both) {
    return {operand(comparison, nth(both, 0), nth(both, 1)),
            operand(comparison, nth(both, 1), nth(both, 0))};
  }

  std::string call(const Node* node, Oid function, const List* arguments, Scalar type) {
    const std::optional<Operation> operation = find_operation(function);
    if (!operation) {
      return row_function(node, function, arguments, type);
    }
    switch (operation->kind) {
      case Kind::comparison: {
        const auto [left, right] = operands(node, arguments);
        return compared(operation->name, left, right);
      }
      case Kind::arithmetic:
        return applied(operation->name, type, each(arguments, type));
      case Kind::cast:
        return cast(translate(nth(arguments, 0)), type);
      case Kind::test:
        return applied(operation->name, type_of(nth(arguments, 0)), each(arguments));
      case Kind::plain:
        break;
    }
    inputs_.has_maths |= type == Scalar::float8;
    return applied(operation->name, each(arguments));
  }

  // A domain's constraints are checked as the function returns, which only PostgreSQL can do.
  std::string row_function(const Node* node, Oid function, const List* arguments, Scalar type) {
    if (!language::Procedure::is_in_our_language(function) ||
        pg::FunctionTuple(function)->provolatile == PROVOLATILE_VOLATILE) {
      throw Unpushable{node};
    }
    const std::shared_ptr<const language::Procedure> procedure =
        language::Procedure::find(function);
    if (!procedure->body.is_row || procedure->signature.outputs.front().needs_coercion()) {
      throw Unpushable{node};
    }
    const size_t index = index_in(inputs_.row_functions, procedure);
    const std::string result = fmt::format(
        "row.call<{}, ::{}::plcuda_body, {}>({})", cpp_name(type), row_function_scope(index),
        procedure->signature.interface.is_strict, each(arguments));
    return type == Scalar::date  ? applied("checked_date", result)
           : type > Scalar::date ? applied("checked_timestamp", result)
                                 : result;
  }

  std::string with_equality(const Node* node, fmt::format_string<std::string> result) {
    const std::string_view comparison = comparison_of(node);
    const auto [left, right] = operands(node, as<OpExpr>(node).args);
    if (IsA(node, NullIfExpr) && left.type != type_of(node)) {
      throw Unpushable{node};
    }
    return deferred(fmt::format(
               "const auto a = {}; const auto b = {}; return {};", left.text, right.text,
               fmt::format(result, compared(comparison, {"a", left.type}, {"b", right.type})))) +
           "()";
  }

  // ALL holds unless the negation holds for any.
  std::string list_test(const Node* node) {
    const auto& test = as<ScalarArrayOpExpr>(node);
    const std::string_view comparison =
        test.useOr ? comparison_of(node) : negation_of(comparison_of(node));
    const Code value = translate(nth(test.args, 0));
    const Node* const array = nth(test.args, 1);
    const Scalar element =
        require_scalar(pg::call([array] { return get_base_element_type(exprType(array)); }), array);
    if (!is_same_for_every_row(array) || (element >= Scalar::date && element != value.type)) {
      throw Unpushable{node};
    }
    const std::string any = fmt::format(
        "row.{}({}, {})",
        comparison == "eq" ? "is_in"
                           : fmt::format("holds_for_any<operations::{}<int64_t>>", comparison),
        value.text, parameter({array, element, Use::list}));
    return test.useOr ? any : fmt::format("opposite({})", any);
  }

  std::string logic(const BoolExpr& node) {
    return node.boolop == NOT_EXPR
               ? fmt::format("opposite({})", each(node.args))
               : fmt::format("junction<{}>({})", node.boolop == OR_EXPR, each_deferred(node.args));
  }

  std::string truth_test(const BooleanTest& test) {
    const BoolTestType type = test.booltesttype;
    const bool is_negated = type == IS_NOT_TRUE || type == IS_NOT_FALSE || type == IS_NOT_UNKNOWN;
    const std::string_view question = type == IS_TRUE || type == IS_NOT_TRUE     ? "is_true"
                                      : type == IS_FALSE || type == IS_NOT_FALSE ? "is_false"
                                                                                 : "is_unknown";
    return fmt::format("truth_of({}{}({}))", is_negated ? "!" : "", question, text(test.arg));
  }

  std::string choice(const CaseExpr& node) {
    const int outer_subjects = subjects_;
    std::string statements;
    if (node.arg != nullptr) {
      const std::string subject = text(node.arg);
      statements =
          fmt::format("[[maybe_unused]] const auto subject{} = {}; ", ++subjects_, subject);
    }
    for (const CaseWhen* const when : pg::items<CaseWhen>(node.args)) {
      const std::string condition = text(when->expr);
      statements += fmt::format("if (is_true({})) return {}; ", condition, text(when->result));
    }
    subjects_ = outer_subjects;
    return deferred(statements + "return " + text(node.defresult) + ";") + "()";
  }

  const List* below_;
  Inputs& inputs_;
  int subjects_ = 0;
};

}  // namespace

Code translate(const Node* expression, const List* below, Inputs& inputs) {
  return Translator(below, inputs).translate(expression);
}

std::string row_function_scope(size_t index) { return fmt::format("plcuda_function{}", index); }

}  // namespace plcuda::pushdown
