// CUDA's vector types and dim3, with the sizes and alignments that they have on a GPU.
#pragma once

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types.
#define PLCUDA_VECTOR4(name, T, alignment) \
  struct alignas(alignment) name {         \
    T x, y, z, w;                          \
  };                                       \
  constexpr name make_##name(T x, T y, T z, T w) { return {x, y, z, w}; }

// Two or four elements are aligned to their size, up to the 16 bytes of a GPU's widest load.
#define PLCUDA_VECTORS(name, T)                                         \
  struct name##1 {                                                      \
    T x;                                                                \
  };                                                                    \
  struct alignas(2 * sizeof(T)) name##2 {                               \
    T x, y;                                                             \
  };                                                                    \
  struct name##3 {                                                      \
    T x, y, z;                                                          \
  };                                                                    \
  constexpr name##1 make_##name##1(T x) { return {x}; }                 \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }         \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  PLCUDA_VECTOR4(name##4, T, sizeof(T) < 4 ? 4 * sizeof(T) : 16)

// CUDA 13 lets a program choose the alignment of the 32-byte vectors.
#define PLCUDA_WIDE_VECTORS(name, T) \
  PLCUDA_VECTORS(name, T)            \
  PLCUDA_VECTOR4(name##4_16a, T, 16) \
  PLCUDA_VECTOR4(name##4_32a, T, 32)
// NOLINTEND(bugprone-macro-parentheses)

PLCUDA_VECTORS(char, signed char)
PLCUDA_VECTORS(uchar, unsigned char)
PLCUDA_VECTORS(short, short)
PLCUDA_VECTORS(ushort, unsigned short)
PLCUDA_VECTORS(int, int)
PLCUDA_VECTORS(uint, unsigned int)
PLCUDA_VECTORS(float, float)
PLCUDA_WIDE_VECTORS(long, long)
PLCUDA_WIDE_VECTORS(ulong, unsigned long)
PLCUDA_WIDE_VECTORS(longlong, long long)
PLCUDA_WIDE_VECTORS(ulonglong, unsigned long long)
PLCUDA_WIDE_VECTORS(double, double)

#undef PLCUDA_WIDE_VECTORS
#undef PLCUDA_VECTORS
#undef PLCUDA_VECTOR4

struct dim3 {
  unsigned int x, y, z;

  constexpr dim3(unsigned int nx = 1, unsigned int ny = 1, unsigned int nz = 1)
      : x(nx), y(ny), z(nz) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
