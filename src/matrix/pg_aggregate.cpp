#include "matrix/pg_aggregate.hpp"

extern "C" {
#include <utils/lsyscache.h>
}

namespace plcuda::matrix {

// Nothing of ours needs more alignment than palloc gives.
void* ContextArena::do_allocate(size_t bytes, size_t /*alignment*/) {
  return pg::call([&] { return MemoryContextAllocHuge(context_, bytes); });
}

void ContextArena::do_deallocate(void* memory, size_t /*bytes*/, size_t /*alignment*/) {
  pfree(memory);
}

void AggregateState::check_result_type(FunctionCallInfo fcinfo) const {
  if (pg::call([=] { return get_fn_expr_rettype(fcinfo->flinfo); }) != type.array_oid) {
    throw Error(sqlstate::datatype_mismatch, "aggregate's result type does not match its input")
        .detail("The input makes a matrix of type {}[].", type.name);
  }
}

MemoryContext aggregate_context(FunctionCallInfo fcinfo) {
  MemoryContext context = nullptr;
  if (AggCheckCallContext(fcinfo, &context) == 0) {
    throw Error(sqlstate::feature_not_supported,
                "matrix transition function called in non-aggregate context");
  }
  return context;
}

const ElementType& input_element_type(FunctionCallInfo fcinfo) {
  const Oid element =
      pg::call([=] { return get_base_element_type(get_fn_expr_argtype(fcinfo->flinfo, 1)); });
  // The columns of pg_statistic are declared anyarray, and differ in type from row to row.
  if (!OidIsValid(element)) {
    throw Error(sqlstate::datatype_mismatch, "could not determine the matrix's element type")
        .hint("Cast the argument to a specific array type.");
  }
  return element_type(element);
}

void throw_foreign_state() {
  throw Error(sqlstate::invalid_function_definition,
              "aggregate's support functions do not belong together")
      .detail("A matrix function was given the state of another kind of aggregate.");
}

}  // namespace plcuda::matrix
