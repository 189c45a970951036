// The array_matrix aggregates, whose rows come as scalars, as arrays or as bit strings.

#include "matrix/bits.hpp"
#include "matrix/element.hpp"
#include "matrix/pg_aggregate.hpp"
#include "matrix/row_stack.hpp"

extern "C" {
#include <catalog/pg_type.h>
#include <utils/lsyscache.h>
#include <utils/varbit.h>
}

namespace plcuda::matrix {
namespace {

struct RowsState : AggregateState {
  static constexpr uint64_t own_tag = 0x8d1c'52e7'b3a9'604f;

  RowsState(MemoryContext context, const ElementType& type)
      : AggregateState(own_tag, context, type), rows(type.size, arena) {}

  RowStack rows;
  size_t bit_length = 0;  // Of every row, where they are bit strings.
};

Subject next_row(const RowsState* state) {
  return Subject::input_row(state == nullptr ? 1 : state->rows.shape().height + 1);
}

RowsState* start_scalars(FunctionCallInfo fcinfo) {
  MemoryContext context = aggregate_context(fcinfo);
  const Oid type = pg::call([=] { return getBaseType(get_fn_expr_argtype(fcinfo->flinfo, 1)); });
  return new_state<RowsState>(context, element_type(type));
}

[[noreturn]] void throw_null_scalar(const RowsState& state, size_t column) {
  throw null_element_error(next_row(&state), fmt::format("in column {}", column))
      .hint("Replace nulls with COALESCE, or leave their rows out with FILTER.");
}

// Runs for every row, and calls PostgreSQL only when the stack needs another chunk.
Datum add_scalars(FunctionCallInfo fcinfo) {
  auto* state = existing_state<RowsState>(fcinfo);
  if (state == nullptr) [[unlikely]] {
    state = start_scalars(fcinfo);
  }
  const NullableDatum* scalars = &fcinfo->args[1];
  const size_t width = PG_NARGS() - 1;
  for (size_t i = 0; i < width; ++i) {
    if (scalars[i].isnull) [[unlikely]] {
      throw_null_scalar(*state, i + 1);
    }
  }
  std::byte* row = state->rows.add_row(width);
  with_element_type(state->type.size, [=]<class T>(T) {
    for (size_t i = 0; i < width; ++i) {
      store(row + i * sizeof(T), static_cast<T>(scalars[i].value));
    }
  });
  PG_RETURN_POINTER(state);
}

Datum whole_row(FunctionCallInfo fcinfo, Subject subject) {
  if (PG_ARGISNULL(1)) {
    throw Error(sqlstate::null_value_not_allowed, "matrix must not contain nulls")
        .detail("{} is null.", subject.text())
        .hint("Leave such rows out with FILTER.");
  }
  return PG_GETARG_DATUM(1);
}

Datum add_array(FunctionCallInfo fcinfo) {
  auto* state = existing_state<RowsState>(fcinfo);
  if (state == nullptr) {
    MemoryContext context = aggregate_context(fcinfo);
    state = new_state<RowsState>(context, input_element_type(fcinfo));
  }
  const Subject subject = next_row(state);
  const Matrix row = read_matrix(whole_row(fcinfo, subject), subject);
  if (row.dimensions > 1) {
    throw Error(sqlstate::array_subscript_error, "matrix row must have one dimension")
        .detail("{} has {} dimensions.", subject.text(), row.dimensions)
        .hint("Use the aggregate rbind to stack matrices.");
  }
  const size_t width = row.shape.height;
  Pacer(allow_cancel).copy(state->rows.add_row(width), row.values, width * row.type.size);
  PG_RETURN_POINTER(state);
}

Datum add_bits(FunctionCallInfo fcinfo) {
  MemoryContext context = aggregate_context(fcinfo);
  auto* state = existing_state<RowsState>(fcinfo);
  const Subject subject = next_row(state);
  const auto* bits = reinterpret_cast<const VarBit*>(pg::detoast(whole_row(fcinfo, subject)));
  const size_t length = VARBITLEN(bits);
  if (state == nullptr) {
    state = new_state<RowsState>(context, element_type(INT4OID));
    state->bit_length = length;
  }
  // Equal numbers of words are not enough: the padding would pass for data.
  if (length != state->bit_length) {
    throw Error(sqlstate::string_data_length_mismatch, "matrix rows must have the same length")
        .detail("{} has bit length {}, but earlier rows have bit length {}.", subject.text(),
                length, state->bit_length);
  }
  pack_bits(reinterpret_cast<const std::byte*>(VARBITS(bits)),
            state->rows.add_row(words_for_bits(length)), length, allow_cancel);
  PG_RETURN_POINTER(state);
}

Datum finish(FunctionCallInfo fcinfo) {
  const auto* state = existing_state<RowsState>(fcinfo);
  if (state == nullptr) {
    PG_RETURN_NULL();
  }
  return final_matrix(fcinfo, *state, state->rows);
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_array_matrix_scalars_transfn, add_scalars)
PLCUDA_EXPORT_FUNCTION(plcuda_array_matrix_array_transfn, add_array)
PLCUDA_EXPORT_FUNCTION(plcuda_array_matrix_bits_transfn, add_bits)
PLCUDA_EXPORT_FUNCTION(plcuda_array_matrix_finalfn, finish)

}  // namespace plcuda::matrix
