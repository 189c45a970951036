#include "language/arguments.hpp"

#include "language/column_major.hpp"

namespace plcuda::language {
namespace {

// The value in plain form, which is the datum's own memory if it has that form anywhere.
struct FlatValue {
  varlena* value;
  bool is_copy;
};

// May raise.
FlatValue flatten(Datum datum, bool is_array) {
  auto* const original = reinterpret_cast<varlena*>(DatumGetPointer(datum));
  if (is_array && VARATT_IS_EXTERNAL_EXPANDED(original)) {
    // A PL/pgSQL array variable, until it is modified.
    const auto* const array = reinterpret_cast<ExpandedArrayHeader*>(DatumGetEOHP(datum));
    if (array->ea_magic == EA_MAGIC && array->fvalue != nullptr) {
      return {reinterpret_cast<varlena*>(array->fvalue), false};
    }
  }
  varlena* const flat = pg_detoast_datum(original);
  return {flat, flat != original};
}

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
    const FlatValue flat = pg::call([&] { return flatten(argument.value, type.is_array); });
    if (type.is_array) {
      write_array(writer, reinterpret_cast<ArrayType*>(flat.value), order);
    } else {
      writer.add_copy(bytes_at(flat.value, VARSIZE(flat.value)));
    }
    if (flat.is_copy) {
      pfree(flat.value);
    }
  }
}

}  // namespace plcuda::language
