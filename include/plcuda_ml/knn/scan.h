// Measures each row of a round against each query, exactly. It is bound by memory.
//
// A Space has the rows, the queries and a metric. Its measure(row, query) is called by
// each team of a warp.
#pragma once

#include "plcuda_ml/knn/rankings.h"
#include "plcuda_ml/knn/rounds.h"
#include "plcuda_ml/knn/vectors.h"

namespace plcuda_ml::knn {

// A team that has no row goes through the motions, since shuffles are quickest in a whole warp.
template <class Space>
__device__ void measure_and_offer(const Space& space, const Rankings& rankings, const Round& round,
                                  uint32_t row, unsigned query) {
  const Measure measure = space.measure(row != no_row ? row : round.any_row(), query);
  if (threadIdx.x % Space::team_lanes == 0 && row != no_row) {
    rankings.offer(query, row, measure);
  }
}

// Neighbouring blocks take the same tiles for different queries, and so find them in the cache.
template <class Space>
__global__ void __launch_bounds__(tile_rows* Space::team_lanes,
                                  uses_warps ? 40 / Space::team_lanes : 1)
    scan_tiles(Space space, Rankings rankings, Round round, unsigned queries,
               unsigned block_tiles) {
  const uint32_t first = blockIdx.x / queries * block_tiles;
  const unsigned query = blockIdx.x % queries;
  for (uint32_t tile = first; tile < Min(first + block_tiles, round.tiles); ++tile) {
    measure_and_offer(space, rankings, round, round.row(tile, threadIdx.x / Space::team_lanes),
                      query);
  }
}

template <class Space>
class Scan {
 public:
  Scan(const Space& space, const RankingStore& rankings) : space_(space), rankings_(rankings) {}

  // Takes a leading part of the round, short enough not to hold up a cancel. Returns its tiles.
  uint32_t advance(Round round) const {
    constexpr size_t most_bytes = uses_warps ? size_t{1} << 35 : size_t{1} << 28;
    const size_t tile_bytes = size_t{tile_rows} * Max(space_.rows.size, 128U) * rankings_.queries();
    round = round.part(0, Max(most_bytes / tile_bytes, size_t{1}));
    const size_t blocks_to_fill = 16 * multiprocessors();
    const unsigned block_tiles = Min(parts_for(round.tiles, blocks_to_fill), size_t{8});
    scan_tiles<<<parts_for(round.tiles, block_tiles) * rankings_.queries(),
                 tile_rows * Space::team_lanes>>>(space_, rankings_.device(), round,
                                                  rankings_.queries(), block_tiles);
    return round.tiles;
  }

 private:
  Space space_;
  const RankingStore& rankings_;
};

}  // namespace plcuda_ml::knn
