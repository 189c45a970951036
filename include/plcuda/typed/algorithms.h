// Loops that run on the device.
#pragma once

#include "plcuda/typed/buffer.h"

namespace plcuda {
namespace detail {

// Any kernel can be launched with this many. Launch bounds would override --maxrregcount.
inline constexpr unsigned block_threads = 256;

// A negative count has become a huge one by now.
inline void require_sane_count(size_t count, const char* algorithm) {
  constexpr size_t most = size_t{0x7fffffff} * block_threads;
  if (count > most) {
    error("%s cannot run over %lld indexes", algorithm, static_cast<long long>(count));
  }
}

template <class Body>
__global__ void for_each_kernel(size_t count, Body body) {
  const size_t index = size_t{blockIdx.x} * block_threads + threadIdx.x;
  if (index < count) {
    body(index);
  }
}

struct Add {
  template <class T>
  __device__ T operator()(const T& a, const T& b) const {
    return a + b;
  }
};

template <class T>
struct Load {
  __device__ T operator()(size_t index) const { return values[index]; }
  const T* values;
};

// Each block leaves one total, and has at least one index. A grid of one block adds in `initial`,
// which need not be the operation's identity.
#ifdef PLCUDA_CPU_DEVICE

inline constexpr unsigned reduce_threads = 1;
inline constexpr size_t reduce_block_share = 1024;
inline constexpr size_t most_reduce_blocks = 4096;

// A core is fastest on one run of memory, and with no barrier.
template <class T, class Term, class Combine>
__global__ void reduce_kernel(size_t count, T initial, Term term, Combine combine, T* totals) {
  const size_t end = count * (blockIdx.x + 1) / gridDim.x;
  size_t index = count * blockIdx.x / gridDim.x;
  T total = static_cast<T>(term(index));
  while (++index < end) {
    total = combine(total, static_cast<T>(term(index)));
  }
  totals[blockIdx.x] = gridDim.x == 1 ? static_cast<T>(combine(initial, total)) : total;
}

#else

inline constexpr unsigned reduce_threads = block_threads;
inline constexpr size_t reduce_block_share = size_t{4} * block_threads;
inline constexpr size_t most_reduce_blocks = 1024;

template <class T, class Term, class Combine>
__global__ void reduce_kernel(size_t count, T initial, Term term, Combine combine, T* totals) {
  __shared__ raw<sizeof(T)> storage[block_threads] __attribute__((aligned(alignof(T))));
  T* const shared = reinterpret_cast<T*>(storage);
  const size_t first = size_t{blockIdx.x} * block_threads;
  const size_t step = size_t{gridDim.x} * block_threads;
  const unsigned thread = threadIdx.x;

  if (size_t index = first + thread; index < count) {
    T total = static_cast<T>(term(index));
    // Four loads in flight for each thread are what fills the memory bus.
    for (index += step; index + 3 * step < count; index += 4 * step) {
      const T a = static_cast<T>(term(index));
      const T b = static_cast<T>(term(index + step));
      const T c = static_cast<T>(term(index + 2 * step));
      const T d = static_cast<T>(term(index + 3 * step));
      const T left = combine(a, b);
      const T right = combine(c, d);
      total = combine(total, static_cast<T>(combine(left, right)));
    }
    for (; index < count; index += step) {
      total = combine(total, static_cast<T>(term(index)));
    }
    shared[thread] = total;
  }
  for (unsigned half = block_threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (thread < half && first + thread + half < count) {
      shared[thread] = combine(shared[thread], shared[thread + half]);
    }
  }
  if (thread == 0) {
    totals[blockIdx.x] = gridDim.x == 1 ? static_cast<T>(combine(initial, shared[0])) : shared[0];
  }
}

#endif

template <class T>
struct Copy {
  __device__ void operator()(size_t index) const {
    const size_t row = index / source.width();
    const size_t column = index % source.width();
    target(row, column) = source(row, column);
  }
  matrix_view<const T> source;
  matrix_view<T> target;
};

}  // namespace detail

// Calls body(index) for each index below `count`, in any order. It returns without waiting.
template <class Body>
void for_each(size_t count, Body body) {
  detail::require_sane_count(count, "plcuda::for_each");
  if (count != 0) {
    const auto blocks = static_cast<unsigned>((count - 1) / detail::block_threads + 1);
    detail::for_each_kernel<<<blocks, detail::block_threads>>>(count, body);
  }
}

// Combines `initial` and term(index) for each index below `count`, as values of the type of
// `initial`. The order is fixed for a count and a device, and is not that of the indexes.
template <class T, class Term, class Combine = detail::Add>
T reduce(size_t count, T initial, Term term, Combine combine = {}) {
  static_assert(sizeof(T) <= 128, "plcuda::reduce takes values of up to 128 bytes");
  detail::require_sane_count(count, "plcuda::reduce");
  if (count == 0) {
    return initial;
  }
  const size_t shares = (count - 1) / detail::reduce_block_share + 1;
  const size_t blocks = shares < detail::most_reduce_blocks ? shares : detail::most_reduce_blocks;
  const buffer<T> totals(blocks + 1);
  detail::reduce_kernel<<<blocks, detail::reduce_threads>>>(count, initial, term, combine,
                                                            totals.data());
  if (blocks == 1) {
    return totals.get(0);
  }
  detail::reduce_kernel<<<1, detail::reduce_threads>>>(
      blocks, initial, detail::Load<T>{totals.data()}, combine, totals.data() + blocks);
  return totals.get(blocks);
}

template <class T, class Element, class Combine = detail::Add>
T reduce(view<Element> values, T initial, Combine combine = {}) {
  return plcuda::reduce(values.size(), initial, detail::Load<Element>{values.data()}, combine);
}

template <class T>
auto matrix_view<T>::to_array() const -> array<value_type> {
  const array<value_type> copy = make_matrix<value_type>(height_, width_);
  plcuda_gpu_join_streams();
  plcuda::for_each(size(), detail::Copy<value_type>{*this, copy.device()});
  plcuda_gpu_join_streams();
  return copy;
}

}  // namespace plcuda
