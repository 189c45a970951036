// matrix_unnest: a matrix's rows as records.

#include <algorithm>

#include "matrix/element.hpp"
#include "matrix/pg_array.hpp"

extern "C" {
#include <access/htup_details.h>
#include <funcapi.h>
#include <nodes/supportnodes.h>
#include <optimizer/optimizer.h>
#include <utils/lsyscache.h>
}

namespace plcuda::matrix {
namespace {

// The hint spells out a column list up to this long, and abbreviates a longer one.
constexpr size_t max_listed_columns = 8;

std::string fitting_column_list(const Matrix& matrix) {
  const size_t width = std::max<size_t>(matrix.shape.width, 1);
  const auto column = [&](size_t number) {
    return fmt::format("c{} {}", number, matrix.type.name);
  };
  std::string list = column(1);
  if (width > max_listed_columns) {
    return fmt::format("{}, ..., {}", list, column(width));
  }
  for (size_t number = 2; number <= width; ++number) {
    list += ", " + column(number);
  }
  return list;
}

Error with_fitting_call(Error error, const Matrix& matrix) {
  return std::move(error).hint("Write FROM matrix_unnest(...) AS ({}).",
                               fitting_column_list(matrix));
}

void check_columns(FunctionCallInfo fcinfo, const Matrix& matrix) {
  if (matrix.shape.width > MaxHeapAttributeNumber) {
    throw Error(sqlstate::program_limit_exceeded, "matrix is too wide to unnest")
        .detail("Its width is {}, but a column definition list has at most {} entries.",
                matrix.shape.width, MaxHeapAttributeNumber)
        .hint("Unnest a slice of its columns, such as m[:][1:{}].", MaxHeapAttributeNumber);
  }
  TupleDesc columns = nullptr;
  if (pg::call([&] { return get_call_result_type(fcinfo, nullptr, &columns); }) !=
      TYPEFUNC_COMPOSITE) {
    throw with_fitting_call(
        Error(sqlstate::feature_not_supported, "matrix_unnest needs a column definition list"),
        matrix);
  }
  Error mismatch(sqlstate::datatype_mismatch, "column definition list does not fit the matrix");
  // An empty matrix stands for no rows of any width.
  if (!matrix.shape.empty() && static_cast<size_t>(columns->natts) != matrix.shape.width) {
    throw with_fitting_call(
        std::move(mismatch).detail("The matrix has width {}, but the list has length {}.",
                                   matrix.shape.width, columns->natts),
        matrix);
  }
  for (int i = 0; i < columns->natts; ++i) {
    const FormData_pg_attribute& column = *TupleDescAttr(columns, i);
    if (column.atttypid != matrix.type.oid) {
      throw with_fitting_call(
          std::move(mismatch).detail("Column \"{}\" has type {}, but the elements have type {}.",
                                     NameStr(column.attname), pg::type_name(column.atttypid),
                                     matrix.type.name),
          matrix);
    }
  }
}

// FROM stores a function's rows in any case, so they go straight into the store.
Datum unnest(FunctionCallInfo fcinfo) {
  const Matrix matrix = read_matrix(PG_GETARG_DATUM(0), Subject::only_argument());
  check_columns(fcinfo, matrix);
  with_element_type(matrix.type.size, [&]<class T>(T) {
    pg::call([&] {
      // With this flag the result gets a copy of the descriptor. The executor frees what it gets.
      InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
      const auto* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
      auto* values = static_cast<Datum*>(palloc(matrix.shape.width * sizeof(Datum)));
      auto* nulls = static_cast<bool*>(palloc0(matrix.shape.width * sizeof(bool)));
      const std::byte* element = matrix.values;
      for (size_t row = 0; row < matrix.shape.height; ++row) {
        CHECK_FOR_INTERRUPTS();
        for (size_t column = 0; column < matrix.shape.width; ++column, element += sizeof(T)) {
          values[column] = load<T>(element);
        }
        tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
      }
    });
  });
  return 0;
}

// Tells the planner how many rows a matrix that it already knows will give.
Datum estimate_rows(FunctionCallInfo fcinfo) {
  auto* node = reinterpret_cast<Node*>(PG_GETARG_POINTER(0));
  if (!IsA(node, SupportRequestRows)) {
    PG_RETURN_POINTER(nullptr);
  }
  auto* request = castNode(SupportRequestRows, node);
  if (request->node == nullptr || !IsA(request->node, FuncExpr) ||
      list_length(castNode(FuncExpr, request->node)->args) != 1) {
    PG_RETURN_POINTER(nullptr);
  }
  auto* argument = static_cast<Node*>(linitial(castNode(FuncExpr, request->node)->args));
  argument = pg::call([&] { return estimate_expression_value(request->root, argument); });
  if (!IsA(argument, Const)) {
    PG_RETURN_POINTER(nullptr);
  }
  const Const* array = castNode(Const, argument);
  if (array->constisnull || !pg::call([=] { return type_is_array_domain(array->consttype); })) {
    PG_RETURN_POINTER(nullptr);
  }
  request->rows = static_cast<double>(shape_if_matrix(array->constvalue).value_or(Shape{}).height);
  PG_RETURN_POINTER(request);
}

}  // namespace

PLCUDA_EXPORT_FUNCTION(plcuda_matrix_unnest, unnest)
PLCUDA_EXPORT_FUNCTION(plcuda_matrix_unnest_support, estimate_rows)

}  // namespace plcuda::matrix
