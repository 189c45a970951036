// Finds the feature columns of a store. Those of real or double precision are read in place if all
// are of one type, and others through a converted copy.
#pragma once

#include <cuda_fp16.h>

#include "plcuda_ml/features.h"
#include "plcuda_ml/reports.h"

namespace plcuda_ml {

// Calls visit(the column) if it holds arrays of numbers.
template <class Visit>
bool visit_arrays(const plcuda::table& store, plcuda::text name, Visit visit) {
  const auto attempt = [&]<class Element>(Element /*sample*/) {
    return store.has_matrix<Element>(name) &&
           (visit(store.arrays<Element>(name, plcuda::allow_nulls)), true);
  };
  return attempt(float{}) || attempt(double{}) || attempt(__half{}) || attempt(int16_t{}) ||
         attempt(int32_t{}) || attempt(int64_t{});
}

// Whether a float holds every value of these columns exactly.
inline bool fit_in_floats(const plcuda::table& store, const plcuda::strings& names) {
  for (const plcuda::text name : names) {
    if (!store.has_column<float>(name) && !store.has_column<int16_t>(name) &&
        !store.has_column<bool>(name) && !store.has_matrix<float>(name) &&
        !store.has_matrix<int16_t>(name) && !store.has_matrix<__half>(name)) {
      return false;
    }
  }
  return true;
}

__device__ inline bool has_null(plcuda::number_column column, size_t row) {
  return column.is_null(row);
}

template <class Element>
__device__ bool has_null(plcuda::array_column<Element> column, size_t row) {
  return column.is_null(row) || column.has_null_elements(row);
}

template <class Column>
void clear_rows_with_nulls(Column column, uint32_t* usable) {
  plcuda::for_each(column.size(), [=] __device__(size_t row) {
    if (has_null(column, row)) {
      atomicAnd(usable + row / 32, ~(1U << row % 32));
    }
  });
}

inline void set_first_bits(uint32_t* words, size_t count) {
  plcuda::for_each(parts_for(count, 32),
                   [=] __device__(size_t i) { words[i] = first_bits(count - 32 * i); });
}

inline size_t count_bits(plcuda::view<uint32_t> words) {
  return plcuda::reduce(words.size(), size_t{0},
                        [=] __device__(size_t i) { return __popc(words[i]); });
}

// The least and the greatest, over the usable rows.
template <class Element, class T>
uint2 range_of_lengths(plcuda::array_column<Element> column, Features<T> features) {
  const uint2 none = make_uint2(UINT32_MAX, 0);
  return plcuda::reduce(
      column.size(), none,
      [=] __device__(size_t row) {
        return features.is_usable(row) ? make_uint2(column.length(row), column.length(row)) : none;
      },
      [] __device__(uint2 a, uint2 b) { return make_uint2(Min(a.x, b.x), Max(a.y, b.y)); });
}

template <class T>
void copy_numbers(plcuda::number_column column, T* target) {
  plcuda::for_each(column.size(), [=] __device__(size_t row) { target[row] = column[row]; });
}

template <class Element, class T>
void copy_arrays(plcuda::array_column<Element> column, Features<T> features, T* target) {
  using Number = std::conditional_t<std::is_same_v<Element, __half>, float, Element>;
  plcuda::for_each(column.size() * features.stride, [=] __device__(size_t index) {
    const size_t row = index / features.stride;
    if (const size_t j = index % features.stride; j < features.width && features.is_usable(row)) {
      target[index] = static_cast<T>(static_cast<Number>(column.data(row)[j]));
    }
  });
}

// The first with a usable value whose magnitude is NaN or over the bound, or else the width.
template <class T>
uint32_t first_feature_beyond(Features<T> features, double bound) {
  return plcuda::reduce(
      features.rows, features.width,
      [=] __device__(size_t row) {
        uint32_t j = features.is_usable(row) ? 0 : features.width;
        while (j < features.width && fabs(static_cast<double>(features(row, j))) <= bound) {
          ++j;
        }
        return j;
      },
      [] __device__(uint32_t a, uint32_t b) { return Min(a, b); });
}

template <class T>
class TrainingSet {
 public:
  // A NULL in `label` skips a row too.
  TrainingSet(const plcuda::table& store, const plcuda::strings& names,
              plcuda::number_column label = {})
      : store_(store), names_(names), features_{nullptr, nullptr,
                                                nullptr, static_cast<uint32_t>(store.rows()),
                                                0,       0} {
    if (names.empty()) {
      plcuda::error(bad_argument(), "features must name at least one column");
    }
    skip_nulls(label);
    is_array_ = names.size() == 1 &&
                visit_arrays(store, names[0], [this](auto column) { take_arrays(column); });
    if (!is_array_) {
      take_scalars();
    }
  }

  const Features<T>& features() const { return features_; }
  size_t width() const { return features_.width; }
  size_t usable_rows() const { return usable_rows_; }

  plcuda::text name_of(size_t feature) const {
    return is_array_ ? plcuda::format("\"%s\"[%zu]", names_[0], feature + 1)
                     : plcuda::format("\"%s\"", names_[feature]);
  }

  void require_within(double bound) const {
    if (first_feature_beyond(features_, bound) == width()) {
      return;
    }
    if (const uint32_t j = first_feature_beyond(features_, DBL_MAX); j != width()) {
      plcuda::error(bad_data().hint("Delete such rows, or set those values to NULL."),
                    "feature %s contains NaN or infinity", name_of(j));
    }
    plcuda::error(plcuda::error_code("22003").hint("Scale it down."),
                  "feature %s has values beyond %g",
                  name_of(first_feature_beyond(features_, bound)), bound);
  }

 private:
  template <class Column>
  void skip_nulls(Column column, bool may_have_null_elements = false) {
    if (column.has_nulls() || (may_have_null_elements && column.size() != 0)) {
      if (usable_.empty()) {
        usable_ = plcuda::buffer<uint32_t>(parts_for(features_.rows, 32));
        set_first_bits(usable_.data(), features_.rows);
        features_.usable = usable_.data();
      }
      clear_rows_with_nulls(column, usable_.data());
    }
  }

  void count_usable_rows() {
    usable_rows_ = usable_.empty() ? features_.rows : count_bits(usable_.device());
    report_skipped(features_.rows - usable_rows_);
    if (usable_rows_ == 0) {
      plcuda::error(bad_data(), features_.rows == 0 ? "the store has no rows"
                                                    : "the store has no rows without NULLs");
    }
  }

  void take_scalars() {
    for (const plcuda::text name : names_) {
      if (!store_.has_numbers(name)) {
        refuse_type(store_, name, "Features are columns of numbers, or one column of arrays.");
      }
      skip_nulls(store_.numbers(name, plcuda::allow_nulls));
    }
    count_usable_rows();
    std::vector<const T*> columns;
    for (const plcuda::text name : names_) {
      if (store_.has_column<T>(name)) {
        columns.push_back(store_.column<T>(name, plcuda::allow_nulls).data());
      } else {
        columns.push_back(copies_.emplace_back(features_.rows).data());
        copy_numbers(store_.numbers(name, plcuda::allow_nulls), copies_.back().data());
      }
    }
    columns_ = on_device(columns);
    features_.columns = columns_.data();
    features_.width = columns.size();
  }

  template <class Element>
  void take_arrays(plcuda::array_column<Element> column) {
    skip_nulls(column, !column.is_matrix());
    count_usable_rows();
    if (column.is_matrix() && store_.has_matrix<T>(names_[0])) {
      const auto matrix = store_.matrix<T>(names_[0], plcuda::allow_nulls);
      set_shape(matrix.width(), matrix.stride(0));
      features_.first = matrix.data();
      return;
    }
    const uint2 lengths = range_of_lengths(column, features_);
    if (lengths.x != lengths.y) {
      plcuda::error(bad_data(), "the arrays in \"%s\" have from %u to %u elements", names_[0],
                    lengths.x, lengths.y);
    }
    set_shape(lengths.x, rounded_up(lengths.x, sizeof(uint4) / sizeof(T)));
    T* const copy = copies_.emplace_back(size_t{features_.rows} * features_.stride).data();
    copy_arrays(column, features_, copy);
    features_.first = copy;
  }

  void set_shape(size_t width, size_t stride) {
    if (width == 0) {
      plcuda::error(bad_data(), "the arrays in \"%s\" are empty", names_[0]);
    }
    features_.width = width;
    features_.stride = stride;
  }

  plcuda::table store_;
  plcuda::strings names_;
  Features<T> features_;
  bool is_array_ = false;
  size_t usable_rows_ = 0;
  std::vector<plcuda::buffer<T>> copies_;
  plcuda::buffer<const T*> columns_;
  plcuda::buffer<uint32_t> usable_;
};

}  // namespace plcuda_ml
