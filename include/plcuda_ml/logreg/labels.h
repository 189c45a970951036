// The label column, checked once and kept as a bit for each row.
#pragma once

#include "plcuda_ml/training_set.h"

namespace plcuda_ml::logreg {

struct LabelCounts {
  __device__ LabelCounts operator+(const LabelCounts& other) const {
    return {zeros + other.zeros, ones + other.ones};
  }

  uint32_t zeros;
  uint32_t ones;
};

template <class T>
LabelCounts pack_labels(Features<T> features, plcuda::number_column column,
                        plcuda::view<uint32_t> words) {
  return plcuda::reduce(words.size(), LabelCounts{}, [=] __device__(size_t index) {
    uint32_t zeros = 0;
    uint32_t ones = 0;
    for (unsigned bit = 0; bit < Min(features.rows - 32 * index, size_t{32}); ++bit) {
      const double label = column[32 * index + bit];
      zeros |= (label == 0 ? 1U : 0U) << bit;
      ones |= (label == 1 ? 1U : 0U) << bit;
    }
    words[index] = ones;
    const uint32_t usable = features.usable_word(index);
    return LabelCounts{static_cast<uint32_t>(__popc(zeros & usable)),
                       static_cast<uint32_t>(__popc(ones & usable))};
  });
}

template <class T>
plcuda::buffer<uint32_t> read_labels(const TrainingSet<T>& rows, plcuda::number_column column,
                                     plcuda::text name) {
  plcuda::buffer<uint32_t> words(parts_for(column.size(), 32));
  const LabelCounts counts = pack_labels(rows.features(), column, words.device());
  if (counts.zeros + counts.ones != rows.usable_rows()) {
    plcuda::error(bad_data(), "label \"%s\" has values other than 0 and 1", name);
  }
  if (counts.zeros == 0 || counts.ones == 0) {
    plcuda::error(bad_data(), "label \"%s\" has only one class", name);
  }
  return words;
}

}  // namespace plcuda_ml::logreg
