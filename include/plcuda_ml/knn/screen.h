// For many queries, tensor cores first rule out the pairs that are surely too far apart. The rest,
// the suspects, are measured exactly. Low precision thus costs time, and never changes the answer.
//
// A Space packs a row or a query into `steps()` times 8 words, with two Terms. It promises that a
// pair is beyond the query's limit if
//   dot product + row.factor * query.factor < row.addend + query.addend,
// once with_limit has put that limit into the query's Terms. A NaN makes a suspect.
#pragma once

#include "plcuda_ml/async_copy.h"
#include "plcuda_ml/knn/scan.h"
#include "plcuda_ml/tensor.h"

namespace plcuda_ml::knn {

struct alignas(8) Terms {
  float factor;
  float addend;
};

// A warp multiplies a panel of rows by a panel of queries. Each is 4 strips of 16, and lies step by
// step and strip by strip in the order of the lanes, so that a fragment is one coalesced load.
inline constexpr unsigned strip_size = 16;
inline constexpr unsigned panel_strips = 4;
inline constexpr unsigned panel_size = panel_strips * strip_size;
inline constexpr unsigned step_fragments = panel_strips * warp_lanes;

struct Panels {
  __device__ uint4* step(size_t panel, uint32_t index) const {
    return fragments + (panel * steps + index) * step_fragments;
  }

  uint4* fragments;
  Terms* terms;
  uint32_t count;
  uint32_t steps;
};

// A warp for each strip. `packer_of(index)` gives what has next(step) and finish() for a quad.
// Words are in the order of the registers that a product takes them in.
template <bool IsQuery, class PackerOf>
__device__ void pack_strip(const Panels& panels, PackerOf packer_of) {
  const size_t strip = thread_number() / warp_lanes;
  const size_t index = strip * strip_size + own_quad();
  auto upper = packer_of(index);
  auto lower = packer_of(index + strip_size / 2);
  uint4* const target =
      panels.step(strip / panel_strips, 0) + strip % panel_strips * warp_lanes + own_lane();
#pragma unroll 4
  for (uint32_t step = 0; step < panels.steps; ++step) {
    const uint2 a = upper.next(step);
    const uint2 b = lower.next(step);
    target[size_t{step} * step_fragments] =
        IsQuery ? make_uint4(a.x, a.y, b.x, b.y) : make_uint4(a.x, b.x, a.y, b.y);
  }
  const Terms terms[] = {upper.finish(), lower.finish()};
  if (place_in_quad() == 0) {
    panels.terms[index] = terms[0];
    panels.terms[index + strip_size / 2] = terms[1];
  }
}

// A block for each panel. Places that are left over repeat a row or query, and are ignored later.
template <class Space>
__global__ void __launch_bounds__(step_fragments)
    pack_rows(Space space, Round round, Panels panels) {
  pack_strip<false>(panels, [&](size_t index) {
    const uint32_t row = round.row(index / tile_rows, index % tile_rows);
    return space.row_packer(row != no_row ? row : round.any_row());
  });
}

template <class Space>
__global__ void __launch_bounds__(step_fragments)
    pack_queries(Space space, unsigned queries, Panels panels) {
  pack_strip<true>(panels,
                   [&](size_t index) { return space.query_packer(index < queries ? index : 0); });
}

template <class Space>
__global__ void add_limits(Space space, Rankings rankings, unsigned queries, const Terms* packed,
                           Terms* limited) {
  const size_t query = thread_number();
  limited[query] = {0, INFINITY};
  if (query < queries) {
    const Ranking& ranking = rankings.of_query[query];
    limited[query] = ranking.has_limit ? space.with_limit(packed[query], ranking.limit.distance())
                                       : Terms{0, NAN};
  }
}

struct Suspects {
  uint2* pairs;  // An index into the panels of rows, and a query.
  unsigned long long* count;
  size_t room;
};

// sums[strip of rows][8 queries] is what `multiply` gives.
template <class Sum>
__device__ void list_suspects(const Sum (&sums)[panel_strips][2 * panel_strips][4],
                              uint2 first_pair, const Terms* row_terms, const Terms* query_terms,
                              const Suspects& suspects) {
  const auto row_of = [&](unsigned strip, unsigned i) {
    return strip * strip_size + i / 2 * 8 + own_quad();
  };
  const auto query_of = [&](unsigned eighth, unsigned i) {
    return eighth * 8 + 2 * place_in_quad() + i % 2;
  };
  uint32_t masks[panel_strips] = {};
  unsigned count = 0;
#pragma unroll
  for (unsigned strip = 0; strip < panel_strips; ++strip) {
#pragma unroll
    for (unsigned bit = 0; bit < 32; ++bit) {
      const Terms row = row_terms[row_of(strip, bit % 4)];
      const Terms query = query_terms[query_of(bit / 4, bit % 4)];
      const Sum product = sums[strip][bit / 4][bit % 4];
      if (!(static_cast<float>(product) + row.factor * query.factor < row.addend + query.addend)) {
        masks[strip] |= 1U << bit;
      }
    }
    count += __popc(masks[strip]);
  }
  size_t place = reserve(suspects.count, count);
#pragma unroll
  for (unsigned strip = 0; strip < panel_strips; ++strip) {
    for (uint32_t rest = masks[strip]; rest != 0 && place < suspects.room; rest &= rest - 1) {
      const unsigned bit = __ffs(static_cast<int>(rest)) - 1;
      suspects.pairs[place++] = make_uint2(first_pair.x + row_of(strip, bit % 4),
                                           first_pair.y + query_of(bit / 4, bit % 4));
    }
  }
}

template <class Sum>
__device__ void multiply_panels(Sum (&sums)[panel_strips][2 * panel_strips][4], const uint4* rows,
                                const uint4* queries) {
#pragma unroll
  for (unsigned i = 0; i < panel_strips; ++i) {
    const uint4 a = rows[i * warp_lanes + own_lane()];
    const uint2 upper = make_uint2(a.x, a.z);
    const uint2 lower = make_uint2(a.y, a.w);
#pragma unroll
    for (size_t j = 0; j < panel_strips; ++j) {
      const uint4 b = queries[j * warp_lanes + own_lane()];
      multiply(sums[i][2 * j], upper, lower, make_uint2(b.x, b.y));
      multiply(sums[i][2 * j + 1], upper, lower, make_uint2(b.z, b.w));
    }
  }
}

// A block has a warp for each pair of two panels of rows and two of queries.
inline constexpr unsigned block_panels = 2;
inline constexpr unsigned screening_threads = block_panels * block_panels * warp_lanes;
static_assert(screening_threads == step_fragments);

// One step of a block's panels.
struct Stage {
  uint4 rows[block_panels][step_fragments];
  uint4 queries[block_panels][step_fragments];
};

// A block keeps to its queries, which so stay in its cache, and its neighbours in x take the same
// rows at the same time. A ring of stages is filled some steps ahead.
template <class Sum>
__global__ void __launch_bounds__(screening_threads, 2)
    find_suspects(Panels rows, Panels queries, Suspects suspects) {
  constexpr unsigned stages = 4;
  __shared__ Stage ring[stages];
  __shared__ Terms row_terms[block_panels * panel_size];
  __shared__ Terms query_terms[block_panels * panel_size];

  const uint32_t first_queries = blockIdx.x * block_panels;
  const uint32_t stride = gridDim.y * block_panels;
  struct {
    uint32_t panel, step, stage;
  } coming{blockIdx.y * block_panels, 0, 0};
  const auto fill = [&] {
#pragma unroll
    for (unsigned i = 0; coming.panel < rows.count && i < block_panels; ++i) {
      Stage& stage = ring[coming.stage % stages];
      start_copy(&stage.rows[i][threadIdx.x],
                 rows.step(coming.panel + i, coming.step) + threadIdx.x);
      start_copy<true>(&stage.queries[i][threadIdx.x],
                       queries.step(first_queries + i, coming.step) + threadIdx.x);
    }
    close_copies();
    ++coming.stage;
    if (++coming.step == rows.steps) {
      coming = {coming.panel + stride, 0, coming.stage};
    }
  };
  for (unsigned i = 1; i < stages; ++i) {
    fill();
  }
  query_terms[threadIdx.x] = queries.terms[first_queries * panel_size + threadIdx.x];

  const unsigned own_rows = threadIdx.x / warp_lanes % block_panels;
  const unsigned own_queries = threadIdx.x / warp_lanes / block_panels;
  for (uint32_t panel = blockIdx.y * block_panels; panel < rows.count; panel += stride) {
    const Terms terms = rows.terms[panel * panel_size + threadIdx.x];
    Sum sums[panel_strips][2 * panel_strips][4] = {};
    for (uint32_t step = 0; step < rows.steps; ++step) {
      wait_for_copies<stages - 2>();
      __syncthreads();
      fill();
      const Stage& stage = ring[coming.stage % stages];
      multiply_panels(sums, stage.rows[own_rows], stage.queries[own_queries]);
    }
    row_terms[threadIdx.x] = terms;
    __syncthreads();
    list_suspects(
        sums,
        make_uint2((panel + own_rows) * panel_size, (first_queries + own_queries) * panel_size),
        row_terms + size_t{own_rows} * panel_size, query_terms + size_t{own_queries} * panel_size,
        suspects);
  }
}

template <class Space>
__global__ void __launch_bounds__(screening_threads)
    measure_suspects(Space space, Rankings rankings, Round round, unsigned queries,
                     Suspects suspects) {
  constexpr unsigned team_lanes = Space::team_lanes;
  const size_t count = *suspects.count <= suspects.room ? *suspects.count : 0;
  for (size_t i = thread_number() / team_lanes; i < rounded_up(count, warp_lanes / team_lanes);
       i += thread_count() / team_lanes) {
    const uint2 pair = i < count ? suspects.pairs[i] : make_uint2(0, queries);
    const bool is_real = pair.y < queries;
    const uint32_t row = is_real ? round.row(pair.x / tile_rows, pair.x % tile_rows) : no_row;
    measure_and_offer(space, rankings, round, row, is_real ? pair.y : 0);
  }
}

class PanelStore {
 public:
  PanelStore(size_t items, uint32_t steps)
      : fragments_(size_t{panels_for(items)} * steps * step_fragments),
        terms_(size_t{panels_for(items)} * panel_size),
        steps_(steps) {}

  size_t size() const { return terms_.size(); }

  Panels first(size_t items) const {
    return {fragments_.data(), terms_.data(), panels_for(items), steps_};
  }

 private:
  static uint32_t panels_for(size_t items) {
    return rounded_up(parts_for(items, panel_size), block_panels);
  }

  plcuda::buffer<uint4> fragments_;
  plcuda::buffer<Terms> terms_;
  uint32_t steps_;
};

template <class Space>
class Screen {
 public:
  // The bounds on rounding hold up to here, and the panels of 1,024 queries fit in scratch_bytes.
  static constexpr size_t most_steps = 4096;

  Screen(const Space& space, const RankingStore& rankings, size_t rows)
      : space_(space),
        rankings_(rankings),
        rows_(Min(rows, Min(scratch_bytes / (space.steps() * step_bytes), most_rows)),
              space.steps()),
        queries_(rankings.queries(), space.steps()),
        limited_(queries_.size()),
        pairs_(Min(rows_.size() * queries_.size(), most_suspects)),
        count_(1),
        most_tiles_(rows_.size() / tile_rows),
        tiles_(most_tiles_) {
    const Panels queries = queries_.first(rankings.queries());
    pack_queries<<<queries.count, step_fragments>>>(space_, rankings.queries(), queries);
  }

  // Takes a leading part of the round. Returns its tiles, which are 0 if it had too many suspects.
  uint32_t advance(Round round) {
    round = round.part(0, tiles_);
    const Panels rows = rows_.first(size_t{round.tiles} * tile_rows);
    Panels queries = queries_.first(rankings_.queries());
    const Suspects suspects{pairs_.data(), count_.data(), pairs_.size()};
    plcuda::check(cudaMemset(count_.data(), 0, count_.size_bytes()));
    pack_rows<<<rows.count, step_fragments>>>(space_, round, rows);
    add_limits<<<queries.count, panel_size>>>(space_, rankings_.device(), rankings_.queries(),
                                              queries.terms, limited_.data());
    queries.terms = limited_.data();

    const auto find = find_suspects<typename Space::Sum>;
    dim3 grid(queries.count / block_panels);
    grid.y = Max(resident_blocks(find, screening_threads) / grid.x, size_t{1});
    find<<<grid, screening_threads>>>(rows, queries, suspects);
    measure_suspects<<<8 * multiprocessors(), screening_threads>>>(
        space_, rankings_.device(), round, rankings_.queries(), suspects);

    const size_t found = count_.get(0);
    if (found > suspects.room) {
      tiles_ = Max(round.tiles * suspects.room / found / 2, size_t{1});
      return 0;
    }
    tiles_ = Min(found < suspects.room / 4 ? 2 * tiles_ : tiles_, most_tiles_);
    return round.tiles;
  }

 private:
  static constexpr size_t step_bytes = step_fragments * sizeof(uint4) / panel_size;
  static constexpr size_t most_rows = size_t{1} << 20;
  static constexpr size_t most_suspects = size_t{1} << 22;

  Space space_;
  const RankingStore& rankings_;
  PanelStore rows_;
  PanelStore queries_;
  plcuda::buffer<Terms> limited_;
  plcuda::buffer<uint2> pairs_;
  plcuda::buffer<unsigned long long> count_;
  uint32_t most_tiles_;
  uint32_t tiles_;
};

}  // namespace plcuda_ml::knn
