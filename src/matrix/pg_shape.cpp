// The functions that report a matrix's shape, and the one that turns it over.

#include "matrix/pg_array.hpp"
#include "matrix/transpose.hpp"

namespace plcuda::matrix {
namespace {

Datum is_valid(FunctionCallInfo fcinfo) {
  const std::optional<Shape> shape = shape_if_matrix(PG_GETARG_DATUM(0));
  PG_RETURN_BOOL(shape && !shape->empty());
}

Datum height(FunctionCallInfo fcinfo) {
  PG_RETURN_INT32(read_shape(PG_GETARG_DATUM(0), Subject::only_argument()).height);
}

Datum width(FunctionCallInfo fcinfo) {
  PG_RETURN_INT32(read_shape(PG_GETARG_DATUM(0), Subject::only_argument()).width);
}

Datum transposed(FunctionCallInfo fcinfo) {
  const Matrix source = read_matrix(PG_GETARG_DATUM(0), Subject::only_argument());
  const auto [height, width] = source.shape;
  const NewMatrix result = new_matrix(source.type, {width, height});
  transpose(source.values, result.values, height, width, source.type.size, allow_cancel);
  return result.array;
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_array_matrix_validation, is_valid)
PLCUDA_EXPORT_FUNCTION(plcuda_array_matrix_height, height)
PLCUDA_EXPORT_FUNCTION(plcuda_array_matrix_width, width)
PLCUDA_EXPORT_FUNCTION(plcuda_transpose, transposed)

}  // namespace plcuda::matrix
