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
    default:
      break;
  }
  const Expr* const subject = IsA(node, CaseExpr)          ? pg::as<CaseExpr>(node).arg
                              : IsA(node, ArrayCoerceExpr) ? pg::as<ArrayCoerceExpr>(node).arg
                                                           : nullptr;
  bool has_subject_below = *has_subject || subject != nullptr;
  return refers_outward(pg::node(subject), has_subject) ||
         expression_tree_walker(node, pg::visitor(refers_outward), &has_subject_below);
}

}  // namespace

bool is_same_for_every_row(const Node* expression) {
  return pg::call([node = pg::node(expression)] {
    bool has_subject = false;
    return !refers_outward(node, &has_subject) && !contain_volatile_functions(node);
  });
}

}  // namespace plcuda::pushdown
