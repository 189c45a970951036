#include "pushdown/inputs.hpp"

extern "C" {
#include <optimizer/optimizer.h>
}

namespace plcuda::pushdown {
namespace {

// A CaseTestExpr stands for a value that a node further up provides.
bool refers_outward(Node* node, bool* has_subject) {
  if (node == nullptr) {
    return false;
  }
  switch (nodeTag(node)) {
    case T_Var:
    case T_PlaceHolderVar:
    case T_SubPlan:
    case T_AlternativeSubPlan:
    case T_SubLink:
    case T_Aggref:
    case T_GroupingFunc:
    case T_WindowFunc:
    case T_CurrentOfExpr:
      return true;
    case T_CaseTestExpr:
      return !*has_subject;
    case T_CaseExpr: {
      const auto& choice = pg::as<CaseExpr>(node);
      bool arms_have_subject = *has_subject || choice.arg != nullptr;
      return refers_outward(pg::node(choice.arg), has_subject) ||
             refers_outward(pg::node(choice.args), &arms_have_subject) ||
             refers_outward(pg::node(choice.defresult), has_subject);
    }
    case T_CaseWhen:
      return refers_outward(pg::node(pg::as<CaseWhen>(node).expr), has_subject) ||
             refers_outward(pg::node(pg::as<CaseWhen>(node).result), has_subject);
    case T_ArrayCoerceExpr: {
      bool element_is_subject = true;
      return refers_outward(pg::node(pg::as<ArrayCoerceExpr>(node).arg), has_subject) ||
             refers_outward(pg::node(pg::as<ArrayCoerceExpr>(node).elemexpr), &element_is_subject);
    }
    default:
      return expression_tree_walker(node, pg::visitor(refers_outward), has_subject);
  }
}

}  // namespace

bool is_same_for_every_row(const Node* expression) {
  return pg::call([node = pg::node(expression)] {
    bool has_subject = false;
    return !refers_outward(node, &has_subject) && !contain_volatile_functions(node);
  });
}

}  // namespace plcuda::pushdown
