// Views as libcu++'s span and mdspan. Those headers take seconds to compile, so nothing includes
// this one unasked.
#pragma once

#include <cuda/std/array>
#include <cuda/std/mdspan>
#include <cuda/std/span>

#include "plcuda/typed.h"

namespace plcuda {

template <class T>
__host__ __device__ cuda::std::span<T> to_span(const view<T>& elements) {
  return {elements.data(), elements.size()};
}

template <class T>
using strided_mdspan =
    cuda::std::mdspan<T, cuda::std::dextents<size_t, 2>, cuda::std::layout_stride>;

template <class T>
__host__ __device__ strided_mdspan<T> to_mdspan(const matrix_view<T>& matrix) {
  using Extents = typename strided_mdspan<T>::extents_type;
  using Mapping = typename strided_mdspan<T>::mapping_type;
  // The strides of an empty matrix can be 0, which a mapping's cannot.
  const cuda::std::array<size_t, 2> strides{Max(matrix.stride(0), size_t{1}),
                                            Max(matrix.stride(1), size_t{1})};
  return {matrix.data(), Mapping(Extents(matrix.height(), matrix.width()), strides)};
}

}  // namespace plcuda
