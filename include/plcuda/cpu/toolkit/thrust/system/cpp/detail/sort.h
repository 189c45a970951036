// Takes the place of Thrust's own, which only inherits the serial sorts. In CUDA 13.0 their radix
// sort puts negative ints last, so those keys get the merge sort.
#pragma once

#include <thrust/system/cpp/detail/execution_policy.h>
#include <thrust/system/detail/sequential/sort.h>
#include <thrust/system/detail/sequential/stable_merge_sort.h>

#include <concepts>
#include <iterator>

THRUST_NAMESPACE_BEGIN
namespace system::cpp::detail {

template <class Keys>
concept int_keys = (std::same_as<std::iter_value_t<Keys>, int>);

template <class Policy, int_keys Keys, class Compare>
void stable_sort(execution_policy<Policy>& policy, Keys first, Keys last, Compare compare) {
  thrust::system::detail::sequential::stable_merge_sort(policy, first, last, compare);
}

template <class Policy, int_keys Keys, class Values, class Compare>
void stable_sort_by_key(execution_policy<Policy>& policy, Keys first, Keys last, Values values,
                        Compare compare) {
  thrust::system::detail::sequential::stable_merge_sort_by_key(policy, first, last, values,
                                                               compare);
}

}  // namespace system::cpp::detail
THRUST_NAMESPACE_END
