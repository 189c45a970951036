// Adds up each cluster's rows in double precision, as their offsets from its centroid.
#pragma once

#include "plcuda_ml/kmeans/labels.h"
#include "plcuda_ml/partial_sums.h"

namespace plcuda_ml::kmeans {

// A warp has a table for 32 features. For each cluster it has their sums and the count of rows,
// and at the end the sums of their squares over all clusters.
inline constexpr unsigned table_width = warp_lanes + 1;

__host__ __device__ inline size_t table_size(size_t clusters) {
  return (clusters + 1) * table_width;
}

// A block is one warp, and each lane has a feature. So no two threads share a sum.
template <class T, bool IsShared>
__global__ void __launch_bounds__(warp_lanes)
    add_up_clusters(Features<T> features, const int* __restrict__ labels,
                    const float* __restrict__ centroids, uint32_t clusters, double* records) {
  extern __shared__ double shared_table[];
  const uint32_t groups = parts_for(features.width, warp_lanes);
  const uint32_t feature = blockIdx.x % groups * warp_lanes + threadIdx.x;
  const bool is_counting = threadIdx.x == 0;
  if (feature >= features.width) {
    return;
  }
  double* const record = records + blockIdx.x * table_size(clusters) + threadIdx.x;
  double* const table = IsShared ? shared_table + threadIdx.x : record;
  for (size_t i = 0; i < size_t{clusters} * table_width; i += table_width) {
    table[i] = 0;
    if (is_counting) {
      table[i + warp_lanes] = 0;
    }
  }

  constexpr unsigned run = 128 / sizeof(T);  // A cache line of a column.
  double squares = 0;
  for (size_t first = size_t{blockIdx.x / groups} * run; first < features.rows;
       first += size_t{gridDim.x / groups} * run) {
    T values[run];
    alignas(int4) int own_labels[run];
    float own_centroids[run];
    features.load(values, first, feature);
#pragma unroll
    for (unsigned i = 0; i < run; i += 4) {
      const int4 four = __ldg(reinterpret_cast<const int4*>(labels + first + i));
      memcpy(own_labels + i, &four, sizeof four);
    }
#pragma unroll
    for (unsigned i = 0; i < run; ++i) {
      own_centroids[i] = centroids[Max(own_labels[i], 0) * features.width + feature];
    }
#pragma unroll
    for (unsigned i = 0; i < run; ++i) {
      if (own_labels[i] != no_label) {
        const double offset = static_cast<double>(values[i]) - own_centroids[i];
        double* const sum = table + own_labels[i] * table_width;
        const double count = is_counting ? sum[warp_lanes] : 0;
        *sum += offset;
        if (is_counting) {
          sum[warp_lanes] = count + 1;
        }
        squares += offset * offset;
      }
    }
  }

  for (size_t i = 0; IsShared && i < size_t{clusters} * table_width; i += table_width) {
    record[i] = table[i];
    if (is_counting) {
      record[i + warp_lanes] = table[i + warp_lanes];
    }
  }
  record[size_t{clusters} * table_width] = squares;
}

struct Totals {
  std::vector<double> counts;
  std::vector<double> offsets;  // One cluster to a row.
  double inertia = 0;
};

template <class T>
class Totaller {
 public:
  Totaller(const Features<T>& features, size_t clusters)
      : features_(features),
        clusters_(clusters),
        groups_(parts_for(features.width, warp_lanes)),
        shared_bytes_(table_bytes() <= most_shared_bytes ? table_bytes() : 0),
        kernel_(shared_bytes_ != 0 ? add_up_clusters<T, true> : add_up_clusters<T, false>),
        sums_(Min(resident_blocks(kernel_, warp_lanes, shared_bytes_) / groups_,
                  parts_for(features.rows, least_rows_in_record)),
              groups_ * table_size(clusters)) {}

  Totals add_up(const int* labels, const float* centroids) const {
    kernel_<<<sums_.records() * groups_, warp_lanes, shared_bytes_>>>(features_, labels, centroids,
                                                                      clusters_, sums_.data());
    const std::vector<double> tables = sums_.total();
    const size_t width = features_.width;
    const auto at = [&](size_t cluster, size_t j) {
      return tables[j / warp_lanes * table_size(clusters_) + cluster * table_width +
                    j % warp_lanes];
    };
    Totals totals;
    for (size_t cluster = 0; cluster < clusters_; ++cluster) {
      totals.counts.push_back(tables[cluster * table_width + warp_lanes]);
      for (size_t j = 0; j < width; ++j) {
        totals.offsets.push_back(at(cluster, j));
      }
    }
    for (size_t j = 0; j < width; ++j) {
      totals.inertia += at(clusters_, j);
    }
    return totals;
  }

 private:
  static constexpr size_t most_shared_bytes = size_t{48} << 10;
  static constexpr size_t least_rows_in_record = 256;

  size_t table_bytes() const { return table_size(clusters_) * sizeof(double); }

  Features<T> features_;
  size_t clusters_;
  size_t groups_;
  size_t shared_bytes_;
  void (*kernel_)(Features<T>, const int*, const float*, uint32_t, double*);
  PartialSums sums_;
};

}  // namespace plcuda_ml::kmeans
