#include "handler/arguments.hpp"

#include "base/bulk_copy.hpp"
#include "base/bytes.hpp"
#include "handler/column_major.hpp"
#include "pg/latch_waiter.hpp"
#include "pg/values.hpp"

namespace plcuda::handler {
namespace {

using namespace language;

// An array keeps its bitmap when its last NULL is overwritten or sliced off. The overlay types
// have no room for one, so it is left out.
void write_array(channel::ArgumentWriter& writer, ArrayType* array, MatrixOrder order) {
  const bool reorder = order == MatrixOrder::column && is_reorderable(array);
  const size_t header_size =
      array_contains_nulls(array) ? ARR_DATA_OFFSET(array) : ARR_OVERHEAD_NONULLS(ARR_NDIM(array));
  const auto values = bytes_at(ARR_DATA_PTR(array), VARSIZE(array) - ARR_DATA_OFFSET(array));

  std::byte* const copy = writer.add_unfilled(header_size + values.size(), header_size);
  std::memcpy(copy, array, header_size);
  if (header_size != static_cast<size_t>(ARR_DATA_OFFSET(array))) {
    SET_VARSIZE(copy, header_size + values.size());
    reinterpret_cast<ArrayType*>(copy)->dataoffset = 0;
  }
  if (reorder) {
    copy_to_column_major(array, copy + header_size);
  } else {
    bulk_copy(copy + header_size, values, pg::latch_waiter());
  }
}

}  // namespace

void write_argument(channel::ArgumentWriter& writer, NullableDatum argument, const ValueType& type,
                    MatrixOrder order) {
  if (argument.isnull) {
    writer.add_null();
  } else if (type.by_value()) {
    writer.add_value(argument.value);
  } else if (type.passing == Passing::fixed_length) {
    writer.add_copy(bytes_at(DatumGetPointer(argument.value), type.length));
  } else {
    const Datum datum = type.is_array ? pg::flat_if_at_hand(argument.value) : argument.value;
    varlena* const flat = pg::detoast(datum);
    if (type.is_array) {
      write_array(writer, reinterpret_cast<ArrayType*>(flat), order);
    } else {
      writer.add_copy(bytes_at(flat, VARSIZE(flat)));
    }
    if (PointerGetDatum(flat) != datum) {
      pfree(flat);
    }
  }
}

}  // namespace plcuda::handler
