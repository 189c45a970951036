// PostgreSQL's value layouts under PostgreSQL's names, for host and device code.
#pragma once

#include <cstddef>

#include "plcuda/classic/types.h"

struct varlena {
  char vl_len_[4];
  char vl_dat[1];
};

// The dimensions, the lower bounds, a bitmap if there are NULLs, and the elements follow.
struct ArrayType {
  cl_int vl_len_;
  cl_int ndim;
  cl_int dataoffset;  // 0 where there is no bitmap.
  cl_uint elemtype;
};

struct NameData {
  char data[64];
};

// Not macros: CUB has names like these of its own.
template <class A, class B>
__host__ __device__ constexpr auto Min(A a, B b) {
  return a < b ? a : b;
}

template <class A, class B>
__host__ __device__ constexpr auto Max(A a, B b) {
  return a > b ? a : b;
}

#define lengthof(array) (sizeof(array) / sizeof((array)[0]))

#define TYPEALIGN(alignment, size) \
  (((uintptr_t)(size) + ((alignment)-1)) & ~(uintptr_t)((alignment)-1))
#define MAXALIGN(size) TYPEALIGN(8, size)
#define STROMALIGN(size) TYPEALIGN(16, size)

#define BITMAPLEN(count) (((int)(count) + 7) / 8)
#define att_isnull(index, bitmap) ((((bitmap)[(index) >> 3] >> ((index)&7)) & 1) == 0)

// g++ takes only constant subscripts in offsetof, and the form that takes any is no constant
// expression. Source assembly puts PLCUDA_OFFSETOF where a subscript may be variable. If it is
// then needed as a constant, the program is built again.
#ifdef PLCUDA_OFFSETOF_IS_CONSTANT
#define PLCUDA_OFFSETOF(type, member) offsetof(type, member)
#else
#define PLCUDA_OFFSETOF(type, member) ((size_t) & ((type*)nullptr)->member)
#endif

namespace plcuda::classic {

// A header is a length of 4 bytes, shifted left by two. Where its lowest bit is set, it is a
// length of 1 byte, shifted left by one.
__host__ __device__ inline cl_uint header_size(const void* value) {
  return (*static_cast<const cl_uchar*>(value) & 1) != 0 ? 1 : 4;
}

__host__ __device__ inline cl_uint long_size(const void* value) {
  return *static_cast<const cl_uint*>(value) >> 2;
}

__host__ __device__ inline cl_uint any_size(const void* value) {
  return header_size(value) == 1 ? *static_cast<const cl_uchar*>(value) >> 1 : long_size(value);
}

}  // namespace plcuda::classic

#define VARHDRSZ 4
#define VARSIZE(value) plcuda::classic::long_size((const void*)(value))
#define VARSIZE_ANY(value) plcuda::classic::any_size((const void*)(value))
#define VARSIZE_ANY_EXHDR(value) \
  (VARSIZE_ANY(value) - plcuda::classic::header_size((const void*)(value)))
#define VARDATA(value) ((char*)(value) + VARHDRSZ)
#define VARDATA_ANY(value) ((char*)(value) + plcuda::classic::header_size((const void*)(value)))
#define SET_VARSIZE(value, size) (*(cl_uint*)(value) = (cl_uint)(size) << 2)

#define ARR_SIZE(array) VARSIZE(array)
#define ARR_NDIM(array) (((ArrayType*)(array))->ndim)
#define ARR_ELEMTYPE(array) (((ArrayType*)(array))->elemtype)
#define ARR_HASNULL(array) (((ArrayType*)(array))->dataoffset != 0)
#define ARR_DIMS(array) ((int*)((ArrayType*)(array) + 1))
#define ARR_LBOUND(array) (ARR_DIMS(array) + ARR_NDIM(array))
#define ARR_NULLBITMAP(array) \
  (ARR_HASNULL(array) ? (cl_uchar*)(ARR_LBOUND(array) + ARR_NDIM(array)) : (cl_uchar*)nullptr)
#define ARR_DATA_PTR(array)                                                \
  (ARR_HASNULL(array) ? (char*)(array) + ((ArrayType*)(array))->dataoffset \
                      : (char*)(ARR_LBOUND(array) + ARR_NDIM(array)))
