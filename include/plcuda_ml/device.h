// What the device is, and small steps that all the kernels take.
#pragma once

#include <vector>

#include "plcuda/text.h"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define PLCUDA_ML_FROM_AMPERE
#endif

namespace plcuda_ml {

// Lanes that exchange values are slow on the CPU device, so there each thread works alone. The
// macro makes it take a GPU's paths instead, to test them.
#if defined(PLCUDA_CPU_DEVICE) && !defined(PLCUDA_ML_AS_ON_GPU)
inline constexpr bool uses_warps = false;
#else
inline constexpr bool uses_warps = true;
#endif

inline constexpr unsigned warp_lanes = 32;
inline constexpr unsigned all_lanes = ~0U;

// The most that any one piece of working memory takes, where there is a choice.
inline constexpr size_t scratch_bytes = size_t{128} << 20;

inline int device_attribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  plcuda::check(cudaGetDevice(&device));
  plcuda::check(cudaDeviceGetAttribute(&value, attribute, device));
  return value;
}

inline size_t multiprocessors() { return device_attribute(cudaDevAttrMultiProcessorCount); }

inline bool uses_tensor_cores() {
  return uses_warps && device_attribute(cudaDevAttrComputeCapabilityMajor) >= 8;
}

// How many blocks of a kernel the device runs at once.
template <class Kernel>
size_t resident_blocks(Kernel kernel, unsigned threads, size_t shared_bytes = 0) {
  int blocks = 0;
  plcuda::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
      &blocks, kernel, static_cast<int>(threads), shared_bytes));
  return multiprocessors() * Max(blocks, 1);
}

__host__ __device__ constexpr size_t parts_for(size_t items, size_t part) {
  return (items + part - 1) / part;
}

__host__ __device__ constexpr size_t rounded_up(size_t items, size_t part) {
  return parts_for(items, part) * part;
}

// `count` is not 0.
__device__ inline uint32_t first_bits(size_t count) { return ~0U >> (32 - Min(count, size_t{32})); }

__device__ inline size_t thread_number() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline size_t thread_count() { return size_t{gridDim.x} * blockDim.x; }
__device__ inline unsigned own_lane() { return threadIdx.x % warp_lanes; }

// For each group of `Size` neighbouring lanes. The whole warp calls it.
template <unsigned Size, class T>
__device__ T sum_of_lanes(T value) {
#pragma unroll
  for (unsigned distance = Size / 2; distance != 0; distance /= 2) {
    value += __shfl_xor_sync(all_lanes, value, distance);
  }
  return value;
}

// Gives each lane of a whole warp `count` places at the end of a list, with one atomic for all.
__device__ inline size_t reserve(unsigned long long* list_size, unsigned count) {
  if constexpr (!uses_warps) {
    return count != 0 ? atomicAdd(list_size, count) : 0;
  }
  if (!__any_sync(all_lanes, count != 0)) {
    return 0;
  }
  unsigned through_own = count;
  for (unsigned distance = 1; distance < warp_lanes; distance *= 2) {
    const unsigned earlier = __shfl_up_sync(all_lanes, through_own, distance);
    through_own += own_lane() >= distance ? earlier : 0;
  }
  const unsigned long long start =
      own_lane() == warp_lanes - 1 ? atomicAdd(list_size, through_own) : 0;
  return __shfl_sync(all_lanes, start, warp_lanes - 1) + through_own - count;
}

template <class T>
void upload(const plcuda::buffer<T>& target, const std::vector<T>& values) {
  plcuda::check(
      cudaMemcpy(target.data(), values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
}

template <class T>
plcuda::buffer<T> on_device(const std::vector<T>& values) {
  plcuda::buffer<T> copy(values.size());
  upload(copy, values);
  return copy;
}

template <class T>
std::vector<T> on_host(plcuda::view<T> values) {
  std::vector<T> copy(values.size());
  plcuda::check(
      cudaMemcpy(copy.data(), values.data(), values.size_bytes(), cudaMemcpyDeviceToHost));
  return copy;
}

template <class T>
std::vector<T> on_host(const plcuda::buffer<T>& values) {
  return on_host(values.device());
}

}  // namespace plcuda_ml
