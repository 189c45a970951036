// Adds up each cluster's rows in double precision, as their offsets from its centroid.
#pragma once

#include "plcuda_ml/kmeans/labels.h"
#include "plcuda_ml/partial_sums.h"

namespace plcuda_ml::kmeans {

// A table is for 32 features. For each cluster it has their sums and the count of rows, and in a
// last line the sums of their squares over all clusters.
inline constexpr unsigned table_width = tile_features + 1;

__host__ __device__ inline size_t table_size(size_t clusters) {
  return (clusters + 1) * table_width;
}

template <class T>
struct Labelled {
  __host__ __device__ uint32_t groups() const { return parts_for(features.width, tile_features); }

  Features<T> features;
  const int* labels;
  const float* centroids;
  uint32_t clusters;
  double* tables;  // For each record, one for each group of features.
};

// The portable way: a thread for each table.
template <class T>
void add_up_by_threads(Labelled<T> rows, size_t records) {
  plcuda::for_each(records * rows.groups(), [=] __device__(size_t index) {
    const size_t record = index / rows.groups();
    const uint32_t first = index % rows.groups() * tile_features;
    const unsigned width = Min(rows.features.width - first, tile_features);
    double* const table = rows.tables + index * table_size(rows.clusters);
    double* const squares = table + size_t{rows.clusters} * table_width;
    memset(table, 0, table_size(rows.clusters) * sizeof(double));
    for (size_t row = rows.features.rows * record / records;
         row < rows.features.rows * (record + 1) / records; ++row) {
      if (const size_t label = rows.labels[row]; label != rows.clusters) {
        for (unsigned j = 0; j < width; ++j) {
          const double offset = static_cast<double>(rows.features(row, first + j)) -
                                rows.centroids[label * rows.features.width + first + j];
          table[label * table_width + j] += offset;
          squares[j] += offset * offset;
        }
        table[label * table_width + tile_features] += 1;
      }
    }
  });
}

// A block is one warp with a table, and each lane has a feature. So no two threads share a sum.
// Until the end, the last line takes the rows that are skipped.
template <class T, bool IsByRows, bool IsShared>
__global__ void __launch_bounds__(warp_lanes)
    add_up_by_warps(const __grid_constant__ Labelled<T> rows) {
  struct Stage {
    Tile<T, IsByRows, tile_features> tile;
    int labels[warp_lanes];
  };
  __shared__ Stage stages[2];
  extern __shared__ double shared_table[];

  const uint32_t size = table_size(rows.clusters);
  double* const result = rows.tables + size_t{blockIdx.x} * size;
  double* const table = IsShared ? shared_table : result;
  for (uint32_t i = own_lane(); i < size; i += warp_lanes) {
    table[i] = 0;
  }

  const uint32_t first_feature = blockIdx.x % rows.groups() * tile_features;
  const uint32_t tiles = parts_for(rows.features.rows, warp_lanes);
  const uint32_t records = gridDim.x / rows.groups();
  uint32_t coming = blockIdx.x / rows.groups();
  DoubleBuffer buffer(stages, [&](Stage& stage) {
    if (coming < tiles) {
      stage.tile.start_loading(rows.features, coming * warp_lanes, first_feature);
      if (const unsigned four = 4 * own_lane(); four < warp_lanes) {
        start_copy(stage.labels + four, rows.labels + size_t{coming} * warp_lanes + four);
      }
    }
    coming += records;
  });

  const float* const own_centroids =
      rows.centroids + Min(first_feature + own_lane(), rows.features.width - 1);
  double squares = 0;
  for (uint32_t tile = blockIdx.x / rows.groups(); tile < tiles; tile += records) {
    Stage& stage = buffer.next();
    // All the loads come first, since each sum has to wait for the one before.
    uint32_t labels[warp_lanes];
    double offsets[warp_lanes];
#pragma unroll
    for (unsigned i = 0; i < warp_lanes; ++i) {
      labels[i] = stage.labels[i];
      const uint32_t place = labels[i] * rows.features.width;
      offsets[i] = static_cast<double>(stage.tile(i, own_lane())) - __ldg(own_centroids + place);
      if (labels[i] != rows.clusters) {
        squares += offsets[i] * offsets[i];
      }
    }
    const uint32_t own_label = stage.labels[own_lane()];
    const unsigned alike = __match_any_sync(all_lanes, own_label);
    if (alike >> own_lane() == 1) {
      table[own_label * table_width + tile_features] += __popc(alike);
    }
#pragma unroll
    for (unsigned i = 0; i < warp_lanes; ++i) {
      table[labels[i] * table_width + own_lane()] += offsets[i];
    }
  }

  __syncwarp();
  table[rows.clusters * table_width + own_lane()] = squares;
  __syncwarp();
  for (uint32_t i = own_lane(); IsShared && i < size; i += warp_lanes) {
    result[i] = table[i];
  }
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
        groups_(parts_for(features.width, tile_features)),
        shared_bytes_(table_bytes() <= most_shared_bytes ? table_bytes() : 0),
        kernel_(features.is_by_rows() ? kernel_for<true>() : kernel_for<false>()),
        sums_(Min(workers() / groups_, parts_for(features.rows, least_rows_in_record)),
              groups_ * table_size(clusters)) {}

  Totals add_up(const int* labels, const float* centroids) const {
    const Labelled<T> rows{features_, labels, centroids, static_cast<uint32_t>(clusters_),
                           sums_.data()};
    if constexpr (uses_warps) {
      kernel_<<<sums_.records() * groups_, warp_lanes, shared_bytes_>>>(rows);
    } else {
      add_up_by_threads(rows, sums_.records());
    }
    const std::vector<double> tables = sums_.total();
    const size_t width = features_.width;
    const auto at = [&](size_t cluster, size_t j) {
      return tables[j / tile_features * table_size(clusters_) + cluster * table_width +
                    j % tile_features];
    };
    Totals totals;
    for (size_t cluster = 0; cluster < clusters_; ++cluster) {
      totals.counts.push_back(tables[cluster * table_width + tile_features]);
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
  static constexpr size_t most_shared_bytes = size_t{30} << 10;  // What the stages leave of 48 kB.
  static constexpr size_t least_rows_in_record = 256;

  using Kernel = void (*)(Labelled<T>);

  template <bool IsByRows>
  Kernel kernel_for() const {
    if constexpr (uses_warps) {
      return shared_bytes_ != 0 ? add_up_by_warps<T, IsByRows, true>
                                : add_up_by_warps<T, IsByRows, false>;
    } else {
      return nullptr;
    }
  }

  size_t workers() const {
    return uses_warps ? resident_blocks(kernel_, warp_lanes, shared_bytes_) : portable_threads();
  }

  size_t table_bytes() const { return table_size(clusters_) * sizeof(double); }

  Features<T> features_;
  size_t clusters_;
  size_t groups_;
  size_t shared_bytes_;
  Kernel kernel_;
  PartialSums sums_;
};

}  // namespace plcuda_ml::kmeans
