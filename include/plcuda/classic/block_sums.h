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

#ifdef PLCUDA_CPU_DEVICE

// Adds in the order of warp_scan below, so that floating-point sums are the same on both devices.
template <class T>
void scan_in_place(T* lanes) {
#pragma GCC unroll 5
  for (unsigned distance = 1; distance < warp_size; distance *= 2) {
#pragma GCC unroll 32
    for (unsigned lane = warp_size - 1; lane >= distance; --lane) {
      lanes[lane] += lanes[lane - distance];
    }
  }
}

// Each wait costs every thread a switch of fibers. So there is only one, after which the first
// thread to run does the work of all.
template <class T>
struct SharedScan {
  __attribute__((noinline)) void serve_all() {
    const unsigned warps = (block_size() + warp_size - 1) / warp_size;
    T warp_sums[warp_size]{};
    for (unsigned i = 0; i < warps * warp_size; ++i) {
      before[i] = waiting[i] ? values[i] : T{};
      waiting[i] = false;
    }
    for (unsigned warp = 0; warp < warps; ++warp) {
      scan_in_place(before + warp * warp_size);
      warp_sums[warp] = before[min((warp + 1) * warp_size, block_size()) - 1];
    }
    scan_in_place(warp_sums);
    for (unsigned i = block_size(); i-- > 0;) {
      before[i] = (i >= warp_size ? warp_sums[i / warp_size - 1] : T{}) +
                  (i % warp_size > 0 ? before[i - 1] : T{});
    }
    total = warp_sums[warps - 1];
  }

  bool waiting[MAXTHREADS_PER_BLOCK];
  T values[MAXTHREADS_PER_BLOCK];
  T before[MAXTHREADS_PER_BLOCK];
  T total;
};

template <class T>
PLCUDA_CPU_INLINE BlockScan<T> block_scan(T value) {
  __shared__ SharedScan<T> shared;
  SharedScan<T>* scan = &shared;
  asm("" : "+r"(scan));  // Or each use would look up its address again.
  const unsigned self = thread_in_block();
  scan->values[self] = value;
  scan->waiting[self] = true;
  __syncthreads();
  if (scan->waiting[self]) {
    scan->serve_all();
  }
  return {scan->before[self], scan->total};
}

#else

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

#endif

}  // namespace plcuda::classic

// The sum of `count` values in shared or global memory. If `values` is private to each thread, each
// contributes the element at its own index; once this is inlined, the compiler can drop the array.
template <class ArrayOrPointer>
__device__ inline __attribute__((always_inline)) auto pgstromTotalSum(const ArrayOrPointer& values,
                                                                      size_t count) {
  const auto* const first = values;
  decltype(+*first) sum{};
  if (__isLocal((const void*)first)) {
    if (get_local_id() < count) {
      sum = values[get_local_id()];
    }
  } else {
    __syncthreads();
    for (size_t i = plcuda::classic::thread_in_block(); i < count;
         i += plcuda::classic::block_size()) {
      sum += first[i];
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
