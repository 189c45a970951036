// Reading the rows of a vector column, whatever their length and alignment.
#pragma once

#include "plcuda_ml/device.h"

namespace plcuda_ml::knn {

// The lanes that read one row together.
constexpr unsigned team_of(unsigned lanes) { return uses_warps ? lanes : 1; }

struct Bytes {
  // Eight of them, with zeros past the end.
  __device__ uint2 words(uint32_t offset) const {
    if (offset >= size) {
      return make_uint2(0, 0);
    }
    uint64_t both = __ldg(reinterpret_cast<const unsigned long long*>(data + offset));
    if (size - offset < sizeof both) {
      both &= (uint64_t{1} << 8 * (size - offset)) - 1;
    }
    return make_uint2(static_cast<uint32_t>(both), both >> 32);
  }

  // Shares them out among a team, as visit(words, offset).
  template <unsigned TeamLanes, class Visit>
  __device__ void for_each_of_team(Visit visit) const {
    const unsigned member = threadIdx.x % TeamLanes;
    constexpr unsigned loads = 4;  // In flight at once.
    constexpr unsigned stride = TeamLanes * sizeof(uint4);
    const uint32_t wide_size = is_aligned ? size / sizeof(uint4) * sizeof(uint4) : 0;
    // A row need not start a cache line. So the lanes whose part lies in the next line load it a
    // turn later, and each line is asked for once.
    const unsigned delay =
        (reinterpret_cast<uintptr_t>(data) % stride + member * sizeof(uint4)) / stride;
    for (uint32_t start = member * sizeof(uint4); start < wide_size; start += loads * stride) {
      uint4 loaded[loads + 1] = {};
      const uint4* const source =
          reinterpret_cast<const uint4*>(data + start) - size_t{delay} * TeamLanes;
#pragma unroll
      for (unsigned i = 0; i <= loads; ++i) {
        if (i - delay < loads && start + (i - delay) * stride < wide_size) {
          loaded[i] = __ldg(source + size_t{i} * TeamLanes);
        }
      }
#pragma unroll
      for (unsigned i = 0; i < loads; ++i) {
        if (start + i * stride < wide_size) {
          const uint4 words = delay != 0 ? loaded[i + 1] : loaded[i];
          const size_t offset = size_t{start} + size_t{i} * stride;
          visit(make_uint2(words.x, words.y), offset);
          visit(make_uint2(words.z, words.w), offset + sizeof(uint2));
        }
      }
    }
#pragma unroll 1
    for (uint32_t offset = wide_size + member * sizeof(uint2); offset < size;
         offset += TeamLanes * sizeof(uint2)) {
      visit(words(offset), offset);
    }
  }

  const char* data;
  uint32_t size;
  bool is_aligned;  // To 16 bytes, and not only to 8.
};

// A column whose rows should all be as long as the queries.
template <class T>
struct Vectors {
  Vectors(const plcuda::table& store, plcuda::text name, size_t wanted_length, size_t wanted_bytes)
      : column(store.arrays<T>(name, plcuda::allow_nulls)),
        length(wanted_length),
        size(wanted_bytes),
        all_have_size(column.is_matrix() &&
                      store.matrix<T>(name, plcuda::allow_nulls).width() * sizeof(T) == size) {}

  __device__ bool has_length(uint32_t row) const { return column.length(row) == length; }

  // Empty for a row of another size.
  __device__ Bytes operator[](uint32_t row) const {
    return {reinterpret_cast<const char*>(column.data(row)),
            all_have_size || has_length(row) ? size : 0, column.is_matrix()};
  }

  plcuda::array_column<T> column;
  uint32_t length;  // In elements or bits.
  uint32_t size;
  bool all_have_size;
};

}  // namespace plcuda_ml::knn
