#include "language/arguments.hpp"

#include "language/column_major.hpp"
#include "pg/values.hpp"

namespace plcuda::language {
namespace {

std::span<const std::byte> bytes_at(const void* address, size_t size) {
  return {static_cast<const std::byte*>(address), size};
}

void write_array(channel::ArgumentWriter& writer, const ArrayType* array, MatrixOrder order) {
  if (order == MatrixOrder::column && is_reorderable(array)) {
    copy_to_column_major(array, writer.add_unfilled(VARSIZE(array), ARR_DATA_OFFSET(array)));
  } else {
    writer.add_copy(bytes_at(array, VARSIZE(array)), ARR_DATA_OFFSET(array));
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

}  // namespace plcuda::language
