#include "handler/result.hpp"

#include "base/bulk_copy.hpp"
#include "handler/array_check.hpp"
#include "handler/call_site.hpp"
#include "handler/column_major.hpp"
#include "pg/latch_waiter.hpp"

namespace plcuda::handler {
namespace {

using namespace language;

std::byte* allocate(size_t size) {
  return static_cast<std::byte*>(
      pg::call([size] { return MemoryContextAllocHuge(CurrentMemoryContext, size); }));
}

Datum accept_array(ArrayType* array, const ResultType& type, MatrixOrder order) {
  check_array(array, type);
  if (order == MatrixOrder::row || !is_reorderable(array)) {
    return PointerGetDatum(array);
  }
  std::byte* const reordered = allocate(VARSIZE(array));
  std::memcpy(reordered, array, ARR_DATA_OFFSET(array));
  copy_to_row_major(array, reordered + ARR_DATA_OFFSET(array));
  return PointerGetDatum(reordered);
}

std::span<char> contents(Datum& value, const ValueType& type) {
  if (type.passing == Passing::varlena) {
    return {VARDATA(DatumGetPointer(value)), VARSIZE(DatumGetPointer(value)) - VARHDRSZ};
  }
  return {type.by_value() ? reinterpret_cast<char*>(&value) : DatumGetPointer(value),
          static_cast<size_t>(type.length)};
}

}  // namespace

channel::ResultLayout layout_of(const Signature& signature) {
  using Kind = channel::ResultLayout::Kind;
  if (signature.returns_rows() || signature.outputs.empty()) {
    return {.kind = signature.returns_rows() ? Kind::rows : Kind::by_value, .length = 0};
  }
  const ValueType& type = signature.outputs.front().value;
  if (type.passing == Passing::fixed_length) {
    return {.kind = Kind::fixed_length, .length = static_cast<uint32_t>(type.length)};
  }
  return {.kind = type.by_value() ? Kind::by_value : Kind::variable_length, .length = 0};
}

Datum copy_result(uint64_t word, const ValueType& type) {
  switch (type.length) {
    case 1:
      return CharGetDatum(static_cast<char>(word));
    case 2:
      return Int16GetDatum(static_cast<int16>(word));
    case 4:
      return Int32GetDatum(static_cast<int32>(word));
    default:
      return word;
  }
}

Datum copy_result(std::span<const std::byte> bytes, const ValueType& type) {
  const size_t size = bytes.size();
  const bool is_varlena = type.passing == Passing::varlena;
  if (is_varlena ? size < VARHDRSZ : size != static_cast<size_t>(type.length)) {
    throw invalid_result(fmt::format("a value of {} bytes, which its type cannot have", size));
  }
  std::byte* const copy = allocate(MAXALIGN(size));
  bulk_copy(copy, bytes, pg::latch_waiter());
  std::memset(copy + size, 0, MAXALIGN(size) - size);
  if (is_varlena) {
    SET_VARSIZE(copy, size);
  }
  return PointerGetDatum(copy);
}

Datum accept_value(Datum copy, const ResultType& type, MatrixOrder order) {
  if (type.element) {
    return accept_array(reinterpret_cast<ArrayType*>(DatumGetPointer(copy)), type, order);
  }
  if (type.check != nullptr) {
    type.check(contents(copy, type.value), type.value.base);
  }
  return copy;
}

NullableDatum accept_result(NullableDatum copy, const ResultType& type, MatrixOrder order,
                            FunctionCallInfo fcinfo) {
  if (!copy.isnull) {
    const Datum unchecked = std::exchange(copy.value, accept_value(copy.value, type, order));
    if (type.element && copy.value != unchecked) {
      pfree(DatumGetPointer(unchecked));
    }
  }
  if (type.needs_coercion()) {
    copy.value =
        pg::call([&] { return CallSite::of(fcinfo).coerce(copy.value, &copy.isnull, type); });
  }
  return copy;
}

}  // namespace plcuda::handler
