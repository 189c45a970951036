// Gives each row its nearest centroid, as double precision finds it. Tensor cores score all the
// centroids, and only a row whose best two are too close to call is measured exactly.
#pragma once

#include "plcuda_ml/kmeans/centroids.h"
#include "plcuda_ml/tensor.h"
#include "plcuda_ml/tile.h"

namespace plcuda_ml::kmeans {

inline constexpr unsigned step_features = 16;
inline constexpr unsigned tile_features = 2 * step_features;
inline constexpr unsigned group_eighths = 8;
inline constexpr unsigned group_centroids = 8 * group_eighths;

// A row that is skipped has the label after the last centroid's. One that is unsure has a negative
// one for a moment, with these bits for the groups that may have its centroid.
inline constexpr uint32_t unsure = 1U << 31;
__device__ inline uint32_t bit_of_group(uint32_t group) { return 1U << group % 31; }

// Two numbers as two bfloat16 each, a leading part and the rest.
struct Split {
  __host__ __device__ Split(float a, float b)
      : lead(bfloat_pair(a, b)), rest(bfloat_pair(a - floats_of(lead).x, b - floats_of(lead).y)) {}

  uint32_t lead;
  uint32_t rest;
};

// With x and c moved by the centre, the nearest has the greatest score x.c - |c|^2 / 2.
struct Scoring {
  const float* by_feature;  // The centroids, transposed.
  uint32_t count;

  const float* centre;
  const uint4* fragments;  // For each group, step, eighth and lane: two leads, and two rests.
  const float* offsets;    // The second term. Minus infinity fills up the last group.
  float margin_slope;      // Two scores can be off by slope * |x| + base between them.
  float margin_base;
};

struct Nearest {
  __device__ void offer(double other_distance, int other_label) {
    if (other_distance < distance || (other_distance == distance && other_label < label)) {
      *this = {other_distance, other_label};
    }
  }

  double distance = INFINITY;
  int label = 0;
};

// Among every `stride`th centroid of some groups.
template <class T>
__device__ Nearest nearest(const Features<T>& features, size_t row, const Scoring& scoring,
                           uint32_t groups, unsigned first, unsigned stride) {
  Nearest best;
  for (uint32_t label = first; label < scoring.count; label += stride) {
    if ((groups & bit_of_group(label / group_centroids)) != 0) {
      best.offer(squared_distance(features, row, scoring.by_feature + label, scoring.count),
                 static_cast<int>(label));
    }
  }
  return best;
}

template <class T>
void label_exactly(Features<T> features, Scoring scoring, int* labels) {
  plcuda::for_each(rounded_up(features.rows, warp_lanes), [=] __device__(size_t row) {
    labels[row] = features.is_usable(row) ? nearest(features, row, scoring, ~0U, 0, 1).label
                                          : static_cast<int>(scoring.count);
  });
}

// A whole warp measures each row that is unsure.
template <class T>
__global__ void settle_unsure(Features<T> features, Scoring scoring, int* labels) {
  for (size_t own = thread_number(); own - own_lane() < features.rows; own += thread_count()) {
    const int label = labels[own];
    for (unsigned rest = __ballot_sync(all_lanes, label < 0); rest != 0; rest &= rest - 1) {
      const unsigned lane = __ffs(static_cast<int>(rest)) - 1;
      Nearest best = nearest(features, own - own_lane() + lane, scoring,
                             __shfl_sync(all_lanes, label, lane), own_lane(), warp_lanes);
      for (unsigned distance = warp_lanes / 2; distance != 0; distance /= 2) {
        best.offer(__shfl_xor_sync(all_lanes, best.distance, distance),
                   __shfl_xor_sync(all_lanes, best.label, distance));
      }
      if (lane == own_lane()) {
        labels[own] = best.label;
      }
    }
  }
}

// The best score of a row among some groups.
struct Leader {
  __device__ void join(const Leader& later, float margin) {
    if (later.score - score > margin) {
      *this = later;
    } else if (!(score - later.score > margin)) {
      *this = {fmaxf(score, later.score), -1, groups | later.groups};
    }
  }

  float score = -INFINITY;
  int label = -1;       // Unless it leads by the margin.
  uint32_t groups = 0;  // With a score within the margin.
};

// A quad has four neighbouring rows, as two products' upper and lower ones, and each of its lanes
// has four features of a step.
inline constexpr unsigned quad_rows = 4;

// A lane's part of the scores of 32 rows for a group of centroids.
class GroupScores {
 public:
  __device__ GroupScores(const Scoring& scoring, uint32_t group, uint32_t steps)
      : group_(group),
        fragment_(scoring.fragments + size_t{group} * steps * group_eighths * warp_lanes +
                  own_lane()) {
    const size_t first = group * group_centroids + 2 * place_in_quad();
#pragma unroll
    for (size_t eighth = 0; eighth < group_eighths; ++eighth) {
      const float2 offsets =
          __ldg(reinterpret_cast<const float2*>(scoring.offsets + first + 8 * eighth));
#pragma unroll
      for (unsigned i = 0; i < 8; ++i) {
        scores_[i / 4][eighth][i % 4] = i % 2 == 0 ? offsets.x : offsets.y;
      }
    }
  }

  // Takes the next step, which starts at `feature` in the tile and at `centre`.
  template <class SomeTile>
  __device__ void add(SomeTile& tile, unsigned feature, const float* centre) {
    const float4 own_centre = __ldg(reinterpret_cast<const float4*>(centre) + place_in_quad());
    uint2 leads[quad_rows];
    uint2 rests[quad_rows];
#pragma unroll
    for (unsigned i = 0; i < quad_rows; ++i) {
      const auto at = [&](unsigned j) {
        return tile(own_quad() * quad_rows + i, feature + 4 * place_in_quad() + j);
      };
      const float4 x = make_float4(at(0) - own_centre.x, at(1) - own_centre.y, at(2) - own_centre.z,
                                   at(3) - own_centre.w);
      squares_[i] = squares_[i] + x.x * x.x + x.y * x.y + x.z * x.z + x.w * x.w;
      const Split low(x.x, x.y);
      const Split high(x.z, x.w);
      leads[i] = make_uint2(low.lead, high.lead);
      rests[i] = make_uint2(low.rest, high.rest);
    }
#pragma unroll
    for (unsigned eighth = 0; eighth < group_eighths; ++eighth, fragment_ += warp_lanes) {
      const uint4 c = __ldg(fragment_);
#pragma unroll
      for (unsigned i = 0; i < quad_rows; i += 2) {
        multiply(scores_[i / 2][eighth], leads[i], leads[i + 1], make_uint2(c.x, c.y));
        multiply(scores_[i / 2][eighth], leads[i], leads[i + 1], make_uint2(c.z, c.w));
        multiply(scores_[i / 2][eighth], rests[i], rests[i + 1], make_uint2(c.x, c.y));
      }
    }
  }

  // Joins this group to the leader of the row that has this lane's number.
  __device__ void offer_to(Leader& leader, const Scoring& scoring) const {
    constexpr unsigned one_close = 1U << 16;  // Below it, the sum of their places in the group.
    float own_best = 0;
    float own_margin = 0;
    unsigned own_close = 0;
#pragma unroll
    for (unsigned row = 0; row < quad_rows; ++row) {
      const auto score = [&](unsigned i) { return scores_[row / 2][i / 2][row % 2 * 2 + i % 2]; };
      float best = score(0);
#pragma unroll
      for (unsigned i = 1; i < 2 * group_eighths; ++i) {
        best = fmaxf(best, score(i));
      }
      best = fmaxf(best, __shfl_xor_sync(all_lanes, best, 1));
      best = fmaxf(best, __shfl_xor_sync(all_lanes, best, 2));
      const float squares = sum_of_lanes<quad_lanes>(squares_[row]) + FLT_MIN;
      const float margin = scoring.margin_slope * squares * rsqrtf(squares) + scoring.margin_base;
      unsigned close = 0;
#pragma unroll
      for (unsigned i = 0; i < 2 * group_eighths; ++i) {
        if (!(score(i) < best - margin)) {
          close += one_close + i / 2 * 8 + i % 2;
        }
      }
      close = sum_of_lanes<quad_lanes>(close + close / one_close * 2 * place_in_quad());
      const bool is_own = row == place_in_quad();
      own_best = is_own ? best : own_best;
      own_margin = is_own ? margin : own_margin;
      own_close = is_own ? close : own_close;
    }
    const int label = static_cast<int>(group_ * group_centroids + own_close % one_close);
    leader.join({own_best, own_close / one_close == 1 ? label : -1, bit_of_group(group_)},
                own_margin);
  }

 private:
  uint32_t group_;
  const uint4* fragment_;
  float scores_[2][group_eighths][4];
  float squares_[quad_rows] = {};
};

inline constexpr unsigned labelling_threads = 2 * warp_lanes;

// A warp takes 32 rows at a time, and reads them once for each group of centroids.
template <class T, bool IsByRows>
__global__ void __launch_bounds__(labelling_threads, 6)
    label_by_scores(const __grid_constant__ Features<T> features, Scoring scoring, int* labels) {
  using Stage = Tile<T, IsByRows, tile_features>;
  __shared__ Stage stages[labelling_threads / warp_lanes][2];

  const uint32_t tiles = parts_for(features.rows, warp_lanes);
  const uint32_t warps = thread_count() / warp_lanes;
  const uint32_t groups = parts_for(scoring.count, group_centroids);
  struct {
    uint32_t tile, group, feature;
  } coming{static_cast<uint32_t>(thread_number() / warp_lanes), 0, 0};
  DoubleBuffer buffer(stages[threadIdx.x / warp_lanes], [&](Stage& stage) {
    if (coming.tile < tiles) {
      stage.start_loading(features, coming.tile * warp_lanes, coming.feature);
    }
    if ((coming.feature += tile_features) >= features.width) {
      coming.feature = 0;
      if (++coming.group == groups) {
        coming = {coming.tile + warps, 0, 0};
      }
    }
  });

  for (uint32_t tile = thread_number() / warp_lanes; tile < tiles; tile += warps) {
    Leader leader;
    for (uint32_t group = 0; group < groups; ++group) {
      GroupScores scores(scoring, group, parts_for(features.width, step_features));
      for (uint32_t feature = 0; feature < features.width; feature += tile_features) {
        Stage& stage = buffer.next();
        scores.add(stage, 0, scoring.centre + feature);
        if (feature + step_features < features.width) {
          scores.add(stage, step_features, scoring.centre + feature + step_features);
        }
      }
      scores.offer_to(leader, scoring);
    }
    const int label = leader.label >= 0 ? leader.label : static_cast<int>(unsure | leader.groups);
    const size_t row = size_t{tile} * warp_lanes + own_lane();
    labels[row] = features.is_usable(row) ? label : static_cast<int>(scoring.count);
  }
}

// Owns the memory of a Scoring.
class Scorer {
 public:
  explicit Scorer(const Centroids& centroids) {
    const size_t count = centroids.count();
    const size_t padded_count = rounded_up(count, group_centroids);
    const size_t padded_width = rounded_up(centroids.width, step_features);
    // In one piece, for one copy.
    std::vector<float> all(padded_count * padded_width + padded_width + padded_count +
                           centroids.values.size());
    float* const centre = all.data() + padded_count * padded_width;
    float* const offsets = centre + padded_width;
    float* const by_feature = offsets + padded_count;
    for (size_t label = 0; label < count; ++label) {
      for (size_t j = 0; j < centroids.width; ++j) {
        by_feature[j * count + label] = centroids[label][j];
        centre[j] += centroids[label][j] / static_cast<float>(count);
      }
    }

    double most_squares = 0;
    std::vector<float> moved(padded_width);
    for (size_t label = 0; label < count; ++label) {
      double squares = 0;
      for (size_t j = 0; j < centroids.width; ++j) {
        moved[j] = centroids[label][j] - centre[j];
        squares += static_cast<double>(moved[j]) * moved[j];
      }
      offsets[label] = static_cast<float>(-squares / 2);
      most_squares = Max(squares, most_squares);
      write_fragments(moved, label, all.data());
    }
    for (size_t label = count; label < padded_count; ++label) {
      offsets[label] = -INFINITY;
    }

    values_ = on_device(all);
    const auto moved_over = [&](const float* part) { return values_.data() + (part - all.data()); };
    // Each side's split loses the square of bfloat16's error, and so does leaving out rest x rest.
    const double summing = summing_error(padded_width);
    const double slope = 2 * (3.1 * bfloat_error * bfloat_error + summing) * sqrt(most_squares);
    // Beyond these bounds scores could overflow or be flushed.
    const double base = most_squares < 0x1p120 ? summing * most_squares + 0x1p-100 : INFINITY;
    scoring_ = {moved_over(by_feature),  static_cast<uint32_t>(count),
                moved_over(centre),      reinterpret_cast<const uint4*>(values_.data()),
                moved_over(offsets),     static_cast<float>(slope),
                static_cast<float>(base)};
  }

  // `labels` has room for whole warps.
  template <class T>
  void label(const Features<T>& features, int* labels) const {
    if (uses_tensor_cores()) {
      constexpr unsigned settling_threads = 128;
      const auto score =
          features.is_by_rows() ? label_by_scores<T, true> : label_by_scores<T, false>;
      const size_t blocks = Min(resident_blocks(score, labelling_threads),
                                parts_for(features.rows, labelling_threads));
      score<<<blocks, labelling_threads>>>(features, scoring_, labels);
      settle_unsure<<<Min(16 * multiprocessors(), parts_for(features.rows, settling_threads)),
                      settling_threads>>>(features, scoring_, labels);
    } else {
      label_exactly(features, scoring_, labels);
    }
  }

 private:
  static void write_fragments(const std::vector<float>& centroid, size_t label, float* fragments) {
    const size_t steps = centroid.size() / step_features;
    for (size_t j = 0; j < centroid.size(); j += 4) {
      const Split low(centroid[j], centroid[j + 1]);
      const Split high(centroid[j + 2], centroid[j + 3]);
      const uint32_t words[] = {low.lead, high.lead, low.rest, high.rest};
      const size_t step = label / group_centroids * steps + j / step_features;
      const size_t lane =
          (step * group_centroids + label % group_centroids) * quad_lanes + j % step_features / 4;
      memcpy(fragments + 4 * lane, words, sizeof words);
    }
  }

  plcuda::buffer<float> values_;
  Scoring scoring_{};
};

}  // namespace plcuda_ml::kmeans
