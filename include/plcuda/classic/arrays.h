// Arrays without NULLs, seen as vectors, matrices and cubes.
#pragma once

#include "plcuda/classic/postgres.h"

#define PLCUDA_DECLARE_OVERLAYS(Suffix, Element) \
  struct VectorType##Suffix {                    \
    cl_uint vl_len_;                             \
    cl_int ndim, dataoffset;                     \
    cl_uint elemtype;                            \
    cl_int height, lbound1;                      \
    Element values[];                            \
  };                                             \
  struct MatrixType##Suffix {                    \
    cl_uint vl_len_;                             \
    cl_int ndim, dataoffset;                     \
    cl_uint elemtype;                            \
    cl_int height, width, lbound1, lbound2;      \
    Element values[];                            \
  };                                             \
  struct CubeType##Suffix {                      \
    cl_uint vl_len_;                             \
    cl_int ndim, dataoffset;                     \
    cl_uint elemtype;                            \
    cl_int depth, width, height;                 \
    cl_int lbound1, lbound2, lbound3;            \
    Element values[];                            \
  };

PLCUDA_DECLARE_OVERLAYS(, char)
PLCUDA_DECLARE_OVERLAYS(Bool, cl_bool)
PLCUDA_DECLARE_OVERLAYS(Short, cl_short)
PLCUDA_DECLARE_OVERLAYS(Int, cl_int)
PLCUDA_DECLARE_OVERLAYS(Long, cl_long)
PLCUDA_DECLARE_OVERLAYS(Float, cl_float)
PLCUDA_DECLARE_OVERLAYS(Double, cl_double)
#undef PLCUDA_DECLARE_OVERLAYS

namespace plcuda::classic {

enum class Axis { height, width, depth };

// An array's length along an axis: 1 for an axis that it lacks, and 0 if it is empty.
__host__ __device__ inline cl_int extent(const void* array, Axis axis) {
  const int ndim = ARR_NDIM(array);
  const int index = static_cast<int>(axis);
  if (index >= ndim) {
    return ndim == 0 ? 0 : 1;
  }
  return ARR_DIMS(array)[ndim == 3 ? 2 - index : index];
}

// Whether the array can be read as having `rank` dimensions. Without `strict` it may have fewer,
// or further ones of length 1. An element type of 0 stands for any.
__host__ __device__ inline bool has_shape(const void* array, int rank, bool strict,
                                          cl_uint element_type) {
  if (array == nullptr || header_size(array) != VARHDRSZ || ARR_HASNULL(array)) {
    return false;
  }
  const int ndim = ARR_NDIM(array);
  if (ndim < 1 || ndim > 3 || (strict && ndim != rank)) {
    return false;
  }
  for (int i = 0; i < ndim; ++i) {
    if (ARR_LBOUND(array)[i] != 1 || (i >= rank && extent(array, static_cast<Axis>(i)) != 1)) {
      return false;
    }
  }
  return element_type == 0 || ARR_ELEMTYPE(array) == element_type;
}

__host__ __device__ constexpr size_t raw_size(int rank, size_t element_size, size_t height,
                                              size_t width = 1, size_t depth = 1) {
  return sizeof(ArrayType) + 2 * sizeof(int) * rank + element_size * height * width * depth;
}

__host__ __device__ inline void init_array(void* array, cl_uint element_type, int rank,
                                           size_t element_size, size_t height, size_t width = 1,
                                           size_t depth = 1) {
  // A size past the header's 30 bits must not wrap round to one that looks valid.
  const size_t size = raw_size(rank, element_size, height, width, depth);
  SET_VARSIZE(array, size >> 30 == 0 ? size : 0);
  ARR_NDIM(array) = rank;
  static_cast<ArrayType*>(array)->dataoffset = 0;
  ARR_ELEMTYPE(array) = element_type;
  const size_t extents[] = {height, width, depth};
  for (int i = 0; i < rank; ++i) {
    ARR_DIMS(array)[i] = static_cast<int>(extents[rank == 3 ? 2 - i : i]);
    ARR_LBOUND(array)[i] = 1;
  }
}

}  // namespace plcuda::classic

#define VALIDATE_ARRAY_VECTOR(a) plcuda::classic::has_shape(a, 1, false, 0)
#define VALIDATE_ARRAY_MATRIX(a) plcuda::classic::has_shape(a, 2, false, 0)
#define VALIDATE_ARRAY_CUBE(a) plcuda::classic::has_shape(a, 3, false, 0)
#define VALIDATE_ARRAY_VECTOR_STRICT(a) plcuda::classic::has_shape(a, 1, true, 0)
#define VALIDATE_ARRAY_MATRIX_STRICT(a) plcuda::classic::has_shape(a, 2, true, 0)
#define VALIDATE_ARRAY_CUBE_STRICT(a) plcuda::classic::has_shape(a, 3, true, 0)
#define VALIDATE_ARRAY_VECTOR_TYPE(a, oid) plcuda::classic::has_shape(a, 1, false, oid)
#define VALIDATE_ARRAY_MATRIX_TYPE(a, oid) plcuda::classic::has_shape(a, 2, false, oid)
#define VALIDATE_ARRAY_CUBE_TYPE(a, oid) plcuda::classic::has_shape(a, 3, false, oid)
#define VALIDATE_ARRAY_VECTOR_TYPE_STRICT(a, oid) plcuda::classic::has_shape(a, 1, true, oid)
#define VALIDATE_ARRAY_MATRIX_TYPE_STRICT(a, oid) plcuda::classic::has_shape(a, 2, true, oid)
#define VALIDATE_ARRAY_CUBE_TYPE_STRICT(a, oid) plcuda::classic::has_shape(a, 3, true, oid)

#define ARRAY_VECTOR_HEIGHT(a) plcuda::classic::extent(a, plcuda::classic::Axis::height)
#define ARRAY_MATRIX_HEIGHT(a) ARRAY_VECTOR_HEIGHT(a)
#define ARRAY_CUBE_HEIGHT(a) ARRAY_VECTOR_HEIGHT(a)
#define ARRAY_MATRIX_WIDTH(a) plcuda::classic::extent(a, plcuda::classic::Axis::width)
#define ARRAY_CUBE_WIDTH(a) ARRAY_MATRIX_WIDTH(a)
#define ARRAY_CUBE_DEPTH(a) plcuda::classic::extent(a, plcuda::classic::Axis::depth)

#define ARRAY_VECTOR_RAWSIZE(size, height) plcuda::classic::raw_size(1, size, height)
#define ARRAY_MATRIX_RAWSIZE(size, height, width) plcuda::classic::raw_size(2, size, height, width)
#define ARRAY_CUBE_RAWSIZE(size, height, width, depth) \
  plcuda::classic::raw_size(3, size, height, width, depth)

#define INIT_ARRAY_VECTOR(a, oid, size, height) plcuda::classic::init_array(a, oid, 1, size, height)
#define INIT_ARRAY_MATRIX(a, oid, size, height, width) \
  plcuda::classic::init_array(a, oid, 2, size, height, width)
#define INIT_ARRAY_CUBE(a, oid, size, height, width, depth) \
  plcuda::classic::init_array(a, oid, 3, size, height, width, depth)
