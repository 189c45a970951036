// Distances between vectors of real or half-precision numbers. The exact one is computed in double
// precision and rounded to real.
#pragma once

#include <cuda_fp16.h>

#include "plcuda_ml/knn/screen.h"

namespace plcuda_ml::knn {

enum class FloatMetric : uint8_t { l2, cosine, inner_product };

inline constexpr unsigned floats_in_step = 16;

// The elements in eight bytes of a row.
template <class T>
struct Unpacked {
  static constexpr unsigned size = sizeof(uint2) / sizeof(T);

  __device__ explicit Unpacked(uint2 words) {
    T elements[size];
    memcpy(static_cast<void*>(elements), &words, sizeof elements);
#pragma unroll
    for (unsigned i = 0; i < size; ++i) {
      at[i] = static_cast<float>(elements[i]);
    }
  }

  double at[size];
};

template <unsigned Size>
struct alignas(16) Doubles {
  double at[Size];
};

// A lane's four elements of a step.
using Share = Doubles<floats_in_step / quad_lanes>;

template <class T>
struct RowShares {
  __device__ Share operator()(uint32_t index) const {
    Share share;
#pragma unroll
    for (unsigned part = 0; part < sizeof(T) / 2; ++part) {
      const Unpacked<T> elements(bytes.words(index * sizeof(T) * 4 + part * sizeof(uint2)));
      memcpy(share.at + part * elements.size, elements.at, sizeof elements.at);
    }
    return share;
  }

  Bytes bytes;
};

struct QueryShares {
  __device__ Share operator()(uint32_t index) const {
    return reinterpret_cast<const Share*>(values)[index];
  }

  const double* values;
};

// Both sides are first moved by the mean of the queries, the centre, since bfloat16's error grows
// with the lengths of the vectors. Cosine distance is half the squared one between unit vectors.
struct Geometry {
  FloatMetric metric;
  uint32_t steps;
  const double* centre;
  double centre_length;
};

// What rounding to real can change, and what double precision loses in the exact distance.
inline constexpr double real_slack = 0x1p-20;
inline constexpr double double_slack = 0x1p-34;
// Tensor cores may flush what is smaller than this, and overflow on vectors that are longer.
inline constexpr double least_length = 0x1p-100;
inline constexpr double most_length = 0x1p60;

template <class Shares, bool IsQuery>
class FloatPacker {
 public:
  __device__ FloatPacker(Shares shares, const Geometry& geometry, bool is_sound)
      : shares_(shares), geometry_(geometry), scale_(is_sound ? 1 : NAN) {
    if (geometry.metric == FloatMetric::cosine) {
      double squares = 0;
      for (uint32_t step = 0; step < geometry.steps; ++step) {
        for (const double x : shares(step * quad_lanes + place_in_quad()).at) {
          squares += x * x;
        }
      }
      scale_ /= sqrt(sum_of_lanes<quad_lanes>(squares));
    }
  }

  __device__ uint2 next(uint32_t step) {
    const uint32_t index = step * quad_lanes + place_in_quad();
    const Share share = shares_(index);
    const Share centre = QueryShares{geometry_.centre}(index);
    float moved[4];
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      const double x = share.at[i] * scale_ - centre.at[i];
      squares_ += x * x;
      along_centre_ += x * centre.at[i];
      moved[i] = static_cast<float>(x);
    }
    return make_uint2(bfloat_pair(moved[0], moved[1]), bfloat_pair(moved[2], moved[3]));
  }

  // With x and q moved by c, the squared distance is |x|^2 + |q|^2 - 2 x.q, and the inner product
  // is x.q + c.x + c.q + |c|^2. The factors bound the error in x.q.
  __device__ Terms finish() const {
    const double squares = sum_of_lanes<quad_lanes>(squares_);
    const double along_centre = sum_of_lanes<quad_lanes>(along_centre_);
    const double length = sqrt(squares) + least_length;
    const double centre = geometry_.centre_length;
    double addend = squares / 2;
    if (geometry_.metric == FloatMetric::inner_product) {
      addend = -along_centre - (IsQuery ? centre * centre : 0) -
               double_slack * centre * (centre + length);
    }
    addend -= real_slack * fabs(addend) + least_length;
    const double error =
        2.02 * bfloat_error + summing_error(size_t{geometry_.steps} * floats_in_step);
    const bool is_in_range = length < most_length && centre < most_length;
    return {static_cast<float>(IsQuery ? error * length : length),
            is_in_range ? static_cast<float>(addend) : NAN};
  }

 private:
  Shares shares_;
  Geometry geometry_;
  double scale_;
  double squares_ = 0;
  double along_centre_ = 0;
};

template <class T>
struct FloatSpace {
  using Sum = float;
  static constexpr unsigned team_lanes = team_of(8);  // A cache line at a time.

  __host__ __device__ uint32_t steps() const { return geometry.steps; }

  __device__ const double* query(unsigned index) const {
    return queries + size_t{index} * steps() * floats_in_step;
  }

  // Calls add(element, the query's) for this lane's part of the row.
  template <class Add>
  __device__ void for_each_pair(Bytes row, const double* other, Add add) const {
    row.for_each_of_team<team_lanes>([&](uint2 words, size_t offset) {
      const Unpacked<T> x(words);
      const auto q = *reinterpret_cast<const Doubles<Unpacked<T>::size>*>(
          reinterpret_cast<const char*>(other) + offset * (sizeof(double) / sizeof(T)));
#pragma unroll
      for (unsigned i = 0; i < x.size; ++i) {
        add(x.at[i], q.at[i]);
      }
    });
  }

  __device__ Measure measure(uint32_t row, unsigned index) const {
    const Bytes bytes = rows[row];
    double squares = 0;
    double distance = 0;
    if (geometry.metric == FloatMetric::l2) {
      for_each_pair(bytes, query(index), [&](double x, double q) { squares += (x - q) * (x - q); });
      squares = sum_of_lanes<team_lanes>(squares);
      distance = sqrt(squares);
    } else {
      double product = 0;
      for_each_pair(bytes, query(index), [&](double x, double q) {
        squares += x * x;
        product += x * q;
      });
      squares = sum_of_lanes<team_lanes>(squares);
      distance = -sum_of_lanes<team_lanes>(product);
      if (geometry.metric == FloatMetric::cosine) {
        distance = 1 + distance / sqrt(squares * query_squares[index]);
        distance = distance < 0 ? 0 : distance > 2 ? 2 : distance;
      }
    }
    return {static_cast<float>(distance), bytes.size != 0 && std::isfinite(squares)};
  }

  __device__ auto row_packer(uint32_t row) const {
    const Bytes bytes = rows[row];
    return FloatPacker<RowShares<T>, false>({bytes}, geometry, bytes.size != 0);
  }

  __device__ auto query_packer(unsigned index) const {
    return FloatPacker<QueryShares, true>({query(index)}, geometry, true);
  }

  __device__ Terms with_limit(Terms query, double limit) const {
    const double addend = geometry.metric == FloatMetric::l2       ? limit * limit / 2
                          : geometry.metric == FloatMetric::cosine ? limit + double_slack
                                                                   : limit;
    return {query.factor, static_cast<float>(query.addend - addend - real_slack * fabs(addend))};
  }

  Vectors<T> rows;
  const double* queries;  // Each is filled up to whole steps with zeros.
  const double* query_squares;
  Geometry geometry;
};

// Some queries on the device, and the Space that they make with the rows.
template <class T>
class FloatBatch {
 public:
  using Space = FloatSpace<T>;

  FloatBatch(const Vectors<T>& rows, FloatMetric metric, const float* queries, size_t count)
      : space_{rows, nullptr, nullptr, {}} {
    const size_t stride = rounded_up(rows.length, floats_in_step);
    std::vector<double> all(stride + count * stride + count);
    double* const centre = all.data();
    double* const squares = centre + stride + count * stride;
    for (size_t i = 0; i < count; ++i) {
      double* const query = centre + stride + i * stride;
      for (size_t j = 0; j < rows.length; ++j) {
        query[j] = queries[i * rows.length + j];
        squares[i] += query[j] * query[j];
      }
      const bool is_scaled = metric == FloatMetric::cosine && squares[i] != 0;
      const double weight = 1 / (static_cast<double>(count) * (is_scaled ? sqrt(squares[i]) : 1));
      for (size_t j = 0; j < rows.length; ++j) {
        centre[j] += weight * query[j];
      }
    }
    double centre_squares = 0;
    for (size_t j = 0; j < rows.length; ++j) {
      centre_squares += centre[j] * centre[j];
    }
    values_ = on_device(all);
    space_.queries = values_.data() + stride;
    space_.query_squares = space_.queries + count * stride;
    space_.geometry = {metric, static_cast<uint32_t>(stride / floats_in_step), values_.data(),
                       sqrt(centre_squares)};
  }

  const Space& space() const { return space_; }

 private:
  plcuda::buffer<double> values_;
  Space space_;
};

}  // namespace plcuda_ml::knn
