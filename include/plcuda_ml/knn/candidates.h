// The rows that pass the filter and have no NULL.
#pragma once

#include "plcuda_ml/knn/rounds.h"
#include "plcuda_ml/reports.h"

namespace plcuda_ml::knn {

// A thread for each 32 rows. The list is in no fixed order.
template <class T>
__global__ void list_candidates(plcuda::row_mask filter, plcuda::number_column ids,
                                plcuda::array_column<T> vectors, uint32_t* list,
                                unsigned long long* count) {
  const size_t first = thread_number() * 32;
  uint32_t wanted = 0;
  if (first < ids.size()) {
    wanted = filter.is_null() ? first_bits(ids.size() - first) : filter.words()[thread_number()];
  }
  for (uint32_t rest = wanted; rest != 0; rest &= rest - 1) {
    const unsigned bit = __ffs(static_cast<int>(rest)) - 1;
    const size_t row = first + bit;
    if (ids.is_null(row) || vectors.is_null(row) || vectors.has_null_elements(row)) {
      wanted &= ~(1U << bit);
    }
  }
  for (size_t place = reserve(count, __popc(wanted)); wanted != 0; wanted &= wanted - 1) {
    list[place++] = first + __ffs(static_cast<int>(wanted)) - 1;
  }
}

class CandidateList {
 public:
  template <class T>
  CandidateList(plcuda::row_mask filter, plcuda::number_column ids, plcuda::array_column<T> vectors)
      : count_(filter.is_null() ? ids.size() : filter.count()) {
    const bool may_skip = ids.has_nulls() || vectors.has_nulls() || !vectors.is_matrix();
    if (count_ == 0 || (count_ == ids.size() && !may_skip)) {
      return;
    }
    constexpr unsigned threads = 256;
    list_ = plcuda::buffer<uint32_t>(count_);
    const plcuda::buffer<unsigned long long> listed(1);
    list_candidates<<<parts_for(ids.size(), size_t{32} * threads), threads>>>(
        filter, ids, vectors, list_.data(), listed.data());
    if (may_skip) {
      count_ = listed.get(0);
      report_skipped(list_.size() - count_);
    }
  }

  Candidates device() const { return {list_.data(), count_}; }

 private:
  plcuda::buffer<uint32_t> list_;
  uint32_t count_;
};

}  // namespace plcuda_ml::knn
