// The order in which a search visits the rows. Each round is an even sample of the table, `growth`
// times as large as all before it. So however the table is sorted, about growth x k of a round's
// rows beat the k best so far, and only those need to be kept and sorted.
#pragma once

#include "plcuda_ml/device.h"

namespace plcuda_ml::knn {

inline constexpr unsigned tile_rows = 32;
inline constexpr uint32_t no_row = UINT32_MAX;

// The rows to search.
struct Candidates {
  const uint32_t* list;  // Null if they are all the store's.
  uint32_t count;
};

inline constexpr unsigned skip_shift = 36;  // Exact for 2^27 tiles and a growth of up to 64.

// Some tiles of the candidates.
struct Round {
  // `tile` counts within the round.
  __device__ uint32_t row(uint32_t tile, unsigned offset) const {
    const uint32_t turn = first + tile;
    const uint32_t skipped = skips != 0 ? (turn * skips >> skip_shift) + 1 : 0;
    const uint32_t number = (turn + skipped) * step;
    const size_t index = size_t{number} * tile_rows + offset;
    if (tile >= tiles || index >= candidates.count) {
      return no_row;
    }
    return candidates.list != nullptr ? candidates.list[index] : index;
  }

  __device__ uint32_t any_row() const {
    return candidates.list != nullptr ? candidates.list[0] : 0;
  }

  Round part(uint32_t start, uint32_t size) const {
    return {candidates, step, skips, first + start, Min(size, tiles - start)};
  }

  Candidates candidates;
  uint32_t step;   // It has the tiles whose number is a multiple of this,
  uint64_t skips;  // less those of earlier rounds: so many for each turn, in fixed point.
  uint32_t first;
  uint32_t tiles;
};

// Offers for four times as many as can be expected. A tile of sorted rows passes whole.
inline unsigned room_for_offers(unsigned k, unsigned growth) {
  return 4 * Max(k, tile_rows) * growth;
}

// The first has no more rows than there is `room` for.
inline std::vector<Round> plan_rounds(Candidates candidates, unsigned growth, unsigned room) {
  const size_t all_tiles = parts_for(candidates.count, tile_rows);
  const auto multiples = [all_tiles](size_t step) -> uint32_t {
    return parts_for(all_tiles, step);
  };
  uint32_t step = 1;
  while (size_t{multiples(step)} * tile_rows > room) {
    step *= growth;
  }
  std::vector<Round> rounds{{candidates, step, 0, 0, multiples(step)}};
  const uint64_t skips = parts_for(uint64_t{1} << skip_shift, growth - 1);
  for (; step > 1; step /= growth) {
    rounds.push_back(
        {candidates, step / growth, skips, 0, multiples(step / growth) - multiples(step)});
  }
  return rounds;
}

}  // namespace plcuda_ml::knn
