// Sums over a block. Every thread of the block must make the call. Any block size works.
#pragma once

#include "plcuda/classic/kernels.h"

namespace plcuda::classic {

__device__ __forceinline__ unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }

template <class T>
struct BlockScan {
  T before;  // The sum over the threads that come before this one.
  T total;
};

// The sum of `value` over this lane and those below it, among the `lanes` that the warp has.
template <class T>
__device__ __forceinline__ T warp_scan(T value, unsigned lane, unsigned lanes) {
  const unsigned members = 0xffffffffU >> (warp_size - lanes);
#pragma unroll
  for (unsigned distance = 1; distance < warp_size; distance *= 2) {
    const T below = __shfl_up_sync(members, value, distance);
    if (lane >= distance) {
      value += below;
    }
  }
  return value;
}

template <class T>
__device__ __forceinline__ BlockScan<T> block_scan(T value) {
  __shared__ T warp_sums[MAXTHREADS_PER_BLOCK / warp_size];
  const unsigned lane = thread_in_block() % warp_size;
  const unsigned warp = thread_in_block() / warp_size;
  const unsigned warps = (block_size() + warp_size - 1) / warp_size;
  const unsigned lanes = warp + 1 < warps ? warp_size : block_size() - warp * warp_size;

  const T through_here = warp_scan(value, lane, lanes);
  // Taken from the neighbour, because subtracting `value` again would not be exact.
  const T below = __shfl_up_sync(0xffffffffU >> (warp_size - lanes), through_here, 1);
  if (lane + 1 == lanes) {
    warp_sums[warp] = through_here;
  }
  __syncthreads();
  if (warp == 0) {
    const T through_warp = warp_scan(lane < warps ? warp_sums[lane] : T{}, lane, lanes);
    if (lane < warps) {
      warp_sums[lane] = through_warp;
    }
  }
  __syncthreads();
  const BlockScan<T> scan{(warp > 0 ? warp_sums[warp - 1] : T{}) + (lane > 0 ? below : T{}),
                          warp_sums[warps - 1]};
  __syncthreads();  // The next call reuses warp_sums.
  return scan;
}

}  // namespace plcuda::classic

// The sum of `count` values in shared or global memory. If `values` is private to each thread, each
// contributes the element at its own index; once this is inlined, the compiler can drop the array.
template <class T>
__device__ __forceinline__ auto pgstromTotalSum(const T* values, size_t count) {
  decltype(+T{}) sum{};
  if (__isLocal(values)) {
    if (get_local_id() < count) {
      sum = values[get_local_id()];
    }
  } else {
    __syncthreads();
    for (size_t i = plcuda::classic::thread_in_block(); i < count;
         i += plcuda::classic::block_size()) {
      sum += values[i];
    }
  }
  return plcuda::classic::block_scan(sum).total;
}

// The sum of `value` over the threads before this one. `total`, if not null, gets the block's sum.
template <class T, class Total>
__device__ __forceinline__ auto pgstromStairlikeSum(T value, Total* total) {
  const auto scan = plcuda::classic::block_scan(value + Total{});
  if (total != nullptr) {
    *total = scan.total;
  }
  __syncthreads();  // `total` may be shared, and changed by one thread straight afterwards.
  return scan.before;
}

template <class T>
__device__ __forceinline__ auto pgstromStairlikeSum(T value, decltype(nullptr)) {
  return plcuda::classic::block_scan(+value).before;
}

// The number of threads before this one whose flag is set.
template <class Total>
__device__ __forceinline__ unsigned pgstromStairlikeBinaryCount(bool flag, Total* total) {
  return pgstromStairlikeSum(flag ? 1U : 0U, total);
}

__device__ __forceinline__ unsigned pgstromStairlikeBinaryCount(bool flag, decltype(nullptr)) {
  return pgstromStairlikeSum(flag ? 1U : 0U, nullptr);
}
