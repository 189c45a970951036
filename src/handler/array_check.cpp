#include "handler/array_check.hpp"

extern "C" {
#include <access/tupmacs.h>
#include <utils/memutils.h>
}

namespace plcuda::handler {
namespace {

using namespace language;

template <class... Args>
void require(bool valid, fmt::format_string<Args...> reason, Args&&... args) {
  if (!valid) {
    throw invalid_result("a malformed array").detail(reason, std::forward<Args>(args)...);
  }
}

// Returns the number of elements.
size_t check_header(ArrayType* array) {
  const size_t size = VARSIZE(array);
  require(size >= sizeof(ArrayType), "Its length of {} bytes leaves no room for a header.", size);
  const int dimensions = ARR_NDIM(array);
  require(dimensions >= 0 && dimensions <= MAXDIM, "It has {} dimensions.", dimensions);
  require(size >= ARR_OVERHEAD_NONULLS(dimensions),
          "Its length of {} bytes leaves no room for {} dimensions.", size, dimensions);

  size_t count = dimensions > 0 ? 1 : 0;
  for (int i = 0; i < dimensions; ++i) {
    const int64 length = ARR_DIMS(array)[i];
    require(length >= 0, "Dimension {} has length {}.", i + 1, length);
    require(ARR_LBOUND(array)[i] + length <= PG_INT32_MAX, "Its lower bound is too large.");
    count *= length;
    require(count <= MaxArraySize, "It has more than PostgreSQL's {} elements.", MaxArraySize);
  }
  if (ARR_HASNULL(array)) {
    const size_t expected = ARR_OVERHEAD_WITHNULLS(dimensions, count);
    require(static_cast<size_t>(array->dataoffset) == expected && expected <= size,
            "Its dataoffset of {} does not fit a bitmap of {} elements.", array->dataoffset, count);
  }
  return count;
}

void check_element_type(ArrayType* array, const ValueType& element) {
  if (ARR_ELEMTYPE(array) != element.base && ARR_ELEMTYPE(array) != element.declared) {
    throw Error(sqlstate::datatype_mismatch, "PL/CUDA function returned an array of the wrong type")
        .detail("Its element type is {} (OID {}), and should be {} (OID {}).",
                pg::type_name(ARR_ELEMTYPE(array)), ARR_ELEMTYPE(array),
                pg::type_name(element.base), element.base);
  }
  ARR_ELEMTYPE(array) = element.base;
}

// Returns where the elements end.
size_t check_elements(ArrayType* array, size_t count, const ValueType& element, ValueCheck check) {
  const std::span<char> bytes(reinterpret_cast<char*>(array), VARSIZE(array));
  const auto require_room = [&](size_t end) {
    require(end <= bytes.size(), "Its length of {} bytes is too short for {} elements.",
            bytes.size(), count);
  };
  const bits8* const bitmap = ARR_NULLBITMAP(array);
  size_t offset = ARR_DATA_OFFSET(array);

  if (element.length > 0 && check == nullptr && bitmap == nullptr) {
    const size_t stride = att_align_nominal(element.length, element.alignment);
    require_room(offset + (count - 1) * stride + element.length);
    return offset + count * stride;
  }
  for (size_t i = 0; i < count; ++i) {
    pg::check_for_interrupts();
    if (bitmap != nullptr && att_isnull(i, bitmap)) {
      continue;
    }
    size_t header = 0;
    size_t length = element.length;
    if (element.passing == Passing::varlena) {
      header = VARHDRSZ;
      require_room(offset + header);
      length = VARSIZE(&bytes[offset]);
      require(VARATT_IS_4B_U(&bytes[offset]) && length >= header,
              "Element {} has an invalid length header.", i + 1);
    }
    require_room(offset + length);
    if (check != nullptr) {
      check(bytes.subspan(offset + header, length - header), element.base);
    }
    offset = att_align_nominal(offset + length, element.alignment);
  }
  return offset;
}

}  // namespace

void check_array(ArrayType* array, const ResultType& type) {
  const size_t count = check_header(array);
  check_element_type(array, *type.element);
  if (count == 0) {
    ARR_NDIM(array) = 0;
    array->dataoffset = 0;
    SET_VARSIZE(array, sizeof(ArrayType));
    return;
  }
  // Spare room at the end goes, and the last element gets the padding that PostgreSQL expects.
  const size_t size = check_elements(array, count, *type.element, type.check);
  require(AllocSizeIsValid(size), "It is larger than 1 GB.");
  SET_VARSIZE(array, size);
}

}  // namespace plcuda::handler
