#include "gstore/datums.hpp"

extern "C" {
#include <access/toast_compression.h>
#include <access/toast_internals.h>
#include <utils/array.h>
}

namespace plcuda::gstore {
namespace {

// An array keeps its bitmap when its last NULL is overwritten. A kernel expects none.
varlena* without_needless_bitmap(varlena* value) {
  auto* const array = reinterpret_cast<ArrayType*>(value);
  if (!ARR_HASNULL(array) || array_contains_nulls(array)) {
    return value;
  }
  const size_t head_size = ARR_OVERHEAD_NONULLS(ARR_NDIM(array));
  const size_t data_size = VARSIZE(array) - ARR_DATA_OFFSET(array);
  auto* const plain = static_cast<ArrayType*>(palloc(head_size + data_size));
  std::memcpy(plain, array, head_size);
  plain->dataoffset = 0;
  SET_VARSIZE(plain, head_size + data_size);
  std::memcpy(ARR_DATA_PTR(plain), ARR_DATA_PTR(array), data_size);
  return reinterpret_cast<varlena*>(plain);
}

void add_varlena(SegmentBuilder& segment, const Column& column, varlena* given) {
  varlena* value = given;
  const auto replace_with = [&](varlena* next) {
    if (next != value && value != given) {
      pfree(value);
    }
    value = next;
  };
  replace_with(pg_detoast_datum(value));
  if (column.layout.shape == ValueLayout::Shape::array) {
    replace_with(without_needless_bitmap(value));
  }
  if (column.compressed) {
    if (const Datum smaller =
            toast_compress_datum(PointerGetDatum(value), TOAST_PGLZ_COMPRESSION)) {
      replace_with(reinterpret_cast<varlena*>(DatumGetPointer(smaller)));
    }
  }
  segment.add(bytes_at(value, VARSIZE(value)));
  replace_with(given);
}

}  // namespace

void add_datum(SegmentBuilder& segment, const Column& column, NullableDatum value) {
  if (value.isnull) {
    segment.add_null();
  } else if (column.by_value) {
    segment.add_word(value.value);
  } else if (column.layout.is_variable()) {
    add_varlena(segment, column, reinterpret_cast<varlena*>(DatumGetPointer(value.value)));
  } else {
    segment.add(bytes_at(DatumGetPointer(value.value), column.layout.length));
  }
}

}  // namespace plcuda::gstore
