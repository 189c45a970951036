// rbind and cbind, as functions and as aggregates.

#include <array>

#include "matrix/block_list.hpp"
#include "matrix/element.hpp"
#include "matrix/pg_aggregate.hpp"

namespace plcuda::matrix {
namespace {

Matrix matrix_argument(FunctionCallInfo fcinfo, int index) {
  return read_matrix(PG_GETARG_DATUM(index), Subject::argument(index + 1));
}

Datum bind_pair(Axis axis, const ElementType& type, const std::array<Block, 2>& blocks) {
  const NewMatrix result = new_matrix(type, bound_shape(axis, blocks[0].shape, blocks[1].shape));
  bind_blocks(axis, blocks, result.values, type.size, allow_cancel);
  return result.array;
}

// Here and below, the SQL declarations give both operands one element type.
template <Axis axis>
Datum bind_matrices(FunctionCallInfo fcinfo) {
  const Matrix first = matrix_argument(fcinfo, 0);
  const Matrix second = matrix_argument(fcinfo, 1);
  return bind_pair(axis, first.type,
                   {{{first.shape, first.values}, {second.shape, second.values}}});
}

template <Axis axis, int scalar_index>
Datum bind_scalar(FunctionCallInfo fcinfo) {
  constexpr int matrix_index = 1 - scalar_index;
  const Matrix matrix = matrix_argument(fcinfo, matrix_index);
  std::array<std::byte, sizeof(Datum)> scalar{};
  with_element_type(matrix.type.size, [&]<class T>(T) {
    store(scalar.data(), static_cast<T>(PG_GETARG_DATUM(scalar_index)));
  });
  std::array<Block, 2> blocks;
  blocks[matrix_index] = {matrix.shape, matrix.values};
  blocks[scalar_index] = scalar_block(axis, scalar.data(), matrix.shape);
  return bind_pair(axis, matrix.type, blocks);
}

struct BindState : AggregateState {
  static constexpr uint64_t own_tag = 0x3f6b'e094'71cd'a825;

  BindState(MemoryContext context, const ElementType& type, Axis axis)
      : AggregateState(own_tag, context, type), blocks(axis, type.size, arena) {}

  BlockList blocks;
  size_t input_rows = 0;  // Nulls included, so that an error names the right row.
  bool all_null = true;
};

template <Axis axis>
Datum add_matrix(FunctionCallInfo fcinfo) {
  auto* state = existing_state<BindState>(fcinfo);
  if (state == nullptr) {
    MemoryContext context = aggregate_context(fcinfo);
    state = new_state<BindState>(context, input_element_type(fcinfo), axis);
  }
  const size_t row = ++state->input_rows;
  if (!PG_ARGISNULL(1)) {
    const Matrix input = read_matrix(PG_GETARG_DATUM(1), Subject::input_row(row));
    state->blocks.add(input.shape, input.values, row, allow_cancel);
    state->all_null = false;
  }
  PG_RETURN_POINTER(state);
}

Datum finish(FunctionCallInfo fcinfo) {
  const auto* state = existing_state<BindState>(fcinfo);
  if (state == nullptr || state->all_null) {
    PG_RETURN_NULL();
  }
  return final_matrix(fcinfo, *state, state->blocks);
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_rbind, bind_matrices<Axis::rows>)
PLCUDA_EXPORT_FUNCTION(plcuda_rbind_scalar_first, (bind_scalar<Axis::rows, 0>))
PLCUDA_EXPORT_FUNCTION(plcuda_rbind_scalar_last, (bind_scalar<Axis::rows, 1>))
PLCUDA_EXPORT_FUNCTION(plcuda_rbind_transfn, add_matrix<Axis::rows>)
PLCUDA_EXPORT_FUNCTION(plcuda_cbind, bind_matrices<Axis::columns>)
PLCUDA_EXPORT_FUNCTION(plcuda_cbind_scalar_first, (bind_scalar<Axis::columns, 0>))
PLCUDA_EXPORT_FUNCTION(plcuda_cbind_scalar_last, (bind_scalar<Axis::columns, 1>))
PLCUDA_EXPORT_FUNCTION(plcuda_cbind_transfn, add_matrix<Axis::columns>)
PLCUDA_EXPORT_FUNCTION(plcuda_bind_finalfn, finish)

}  // namespace plcuda::matrix
