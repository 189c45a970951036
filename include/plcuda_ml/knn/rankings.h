// The k nearest rows so far, for each query. Kernels offer rows, and `settle` then keeps the best.
#pragma once

#include "plcuda_ml/device.h"

namespace plcuda_ml::knn {

inline constexpr unsigned most_neighbours = 1024;

// Its order is that of the distances, with NaN last.
__device__ inline uint32_t key_of(float distance) {
  constexpr uint32_t sign = 0x80000000;
  const uint32_t bits = distance == 0 ? 0 : __float_as_uint(distance);
  return std::isnan(distance) ? UINT32_MAX : (bits & sign) != 0 ? ~bits : bits | sign;
}

// No two are equal, even where ids are.
struct alignas(16) Neighbour {
  __host__ __device__ float distance() const {
    const uint32_t bits = (key >> 31) != 0 ? key & 0x7FFFFFFF : ~key;
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
  }

  // Without branches, which would cost a sort more than they save.
  __device__ bool operator<(const Neighbour& other) const {
    return (key < other.key) |
           ((key == other.key) & ((id < other.id) | ((id == other.id) & (row < other.row))));
  }

  uint32_t key;
  uint32_t row;
  int64_t id;
};

// It starts as zeros.
struct Ranking {
  __device__ bool admits(const Neighbour& neighbour) const {
    return !has_limit || !(limit < neighbour);
  }

  Neighbour limit;  // At least k rows are no farther.
  bool has_limit;
  unsigned kept;
  unsigned offered;
};

struct Trouble {
  unsigned has_lost_offers;
  unsigned unsound_row;  // From 1, so that 0 is none.
};

// A column of any integer type.
struct Ids {
  __device__ int64_t operator[](size_t row) const {
    return size == sizeof(int64_t)   ? static_cast<const int64_t*>(values)[row]
           : size == sizeof(int32_t) ? static_cast<const int32_t*>(values)[row]
                                     : static_cast<const int16_t*>(values)[row];
  }

  const void* values;
  unsigned size;
};

struct Measure {
  float distance;
  bool is_sound;  // If not, the row has another length or a value that is not finite.
};

struct Rankings {
  __device__ void offer(unsigned query, uint32_t row, Measure measure) const {
    Ranking& ranking = of_query[query];
    const uint32_t key = key_of(measure.distance);
    if (!measure.is_sound) {
      trouble->unsound_row = row + 1;
    } else if (!ranking.has_limit || key <= ranking.limit.key) {
      if (const Neighbour neighbour{key, row, ids[row]}; ranking.admits(neighbour)) {
        if (const unsigned place = atomicAdd(&ranking.offered, 1); place < room) {
          offers[size_t{query} * room + place] = neighbour;
        }
      }
    }
  }

  Ranking* of_query;
  Neighbour* best;    // k for each query, nearest first.
  Neighbour* offers;  // `room` for each.
  Trouble* trouble;
  Ids ids;
  unsigned k;
  unsigned room;
};

// With a thread for each item, which counts those before its own.
__device__ inline void sort_few(Neighbour* items, unsigned count) {
  const Neighbour own = items[threadIdx.x];
  unsigned place = 0;
  for (unsigned i = 0; threadIdx.x < count && i < count; ++i) {
    place += items[i] < own ? 1 : 0;
  }
  __syncthreads();
  if (threadIdx.x < count) {
    items[place] = own;
  }
  __syncthreads();
}

// A bitonic sort by a block. There is room up to the next power of two.
__device__ inline void sort_many(Neighbour* items, unsigned count) {
  unsigned size = 1;
  while (size < count) {
    size *= 2;
  }
  for (unsigned i = count + threadIdx.x; i < size; i += blockDim.x) {
    items[i] = {UINT32_MAX, UINT32_MAX, INT64_MAX};
  }
  for (unsigned run = 2; run <= size; run *= 2) {
    for (unsigned gap = run / 2; gap != 0; gap /= 2) {
      __syncthreads();
      for (unsigned pair = threadIdx.x; pair < size / 2; pair += blockDim.x) {
        const unsigned i = 2 * pair - (pair & (gap - 1));
        const Neighbour left = items[i];
        const Neighbour right = items[i + gap];
        if ((right < left) == ((i & run) == 0)) {
          items[i] = right;
          items[i + gap] = left;
        }
      }
    }
  }
  __syncthreads();
}

// A block for each query.
static __global__ void __launch_bounds__(1024) settle_offers(Rankings rankings) {
  constexpr unsigned most_sorted = 2 * most_neighbours;
  constexpr unsigned short_helping = 256;
  __shared__ Neighbour items[most_sorted];
  __shared__ unsigned count;

  Ranking ranking = rankings.of_query[blockIdx.x];
  if (ranking.offered == 0) {
    return;
  }
  Neighbour* const best = rankings.best + size_t{blockIdx.x} * rankings.k;
  const Neighbour* const offers = rankings.offers + size_t{blockIdx.x} * rankings.room;
  const unsigned offer_count = Min(ranking.offered, rankings.room);
  for (unsigned i = threadIdx.x; i < ranking.kept; i += blockDim.x) {
    items[i] = best[i];
  }

  // A short first helping gives a limit that spares most of the rest from being sorted.
  unsigned present = ranking.kept;
  unsigned helping = Max(short_helping, 2 * rankings.k) - present;
  for (unsigned first = 0; first < offer_count; first += helping, helping = most_sorted - present) {
    if (threadIdx.x == 0) {
      count = present;
    }
    __syncthreads();
    for (unsigned i = first + threadIdx.x; i < Min(first + helping, offer_count); i += blockDim.x) {
      if (const Neighbour offer = offers[i]; ranking.admits(offer)) {
        items[atomicAdd(&count, 1)] = offer;
      }
    }
    __syncthreads();
    present = count;
    __syncthreads();
    if (first == 0 || first + helping >= offer_count || present > most_sorted - short_helping) {
      if (present <= Min(blockDim.x, short_helping)) {
        sort_few(items, present);
      } else {
        sort_many(items, present);
      }
      present = ranking.kept = Min(present, rankings.k);
      if (present == rankings.k) {
        ranking.limit = items[present - 1];
        ranking.has_limit = true;
      }
    }
  }

  for (unsigned i = threadIdx.x; i < ranking.kept; i += blockDim.x) {
    best[i] = items[i];
  }
  if (threadIdx.x == 0) {
    if (ranking.offered > rankings.room) {
      rankings.trouble->has_lost_offers = 1;
    }
    ranking.offered = 0;
    rankings.of_query[blockIdx.x] = ranking;
  }
}

struct Standing {
  Trouble trouble;
  std::vector<Neighbour> best;
};

// Owns the memory of some Rankings. It is one piece, so that one copy fetches the Standing.
class RankingStore {
 public:
  RankingStore(size_t queries, unsigned k, unsigned room, Ids ids)
      : queries_(queries), memory_(1 + queries * (k + room + sizeof(Ranking) / sizeof(Neighbour))) {
    static_assert(sizeof(Trouble) <= sizeof(Neighbour));
    Neighbour* const best = memory_.data() + 1;
    Neighbour* const offers = best + queries * k;
    view_ = {reinterpret_cast<Ranking*>(offers + queries * room),
             best,
             offers,
             reinterpret_cast<Trouble*>(memory_.data()),
             ids,
             k,
             room};
  }

  const Rankings& device() const { return view_; }
  unsigned queries() const { return queries_; }

  void settle() const {
    const unsigned threads = !uses_warps ? 1 : view_.k <= 128 ? 256 : 1024;
    settle_offers<<<queries_, threads>>>(view_);
  }

  Standing standing() const {
    Standing standing{{}, on_host(memory_.device().first(1 + size_t{queries_} * view_.k))};
    memcpy(&standing.trouble, standing.best.data(), sizeof(Trouble));
    standing.best.erase(standing.best.begin());
    return standing;
  }

  // The limits stay, so fewer rows will be offered this time.
  void start_again() const {
    const Rankings rankings = view_;
    plcuda::for_each(queries(), [=] __device__(size_t query) {
      rankings.of_query[query].kept = 0;
      rankings.trouble->has_lost_offers = 0;
    });
  }

 private:
  unsigned queries_;
  plcuda::buffer<Neighbour> memory_;
  Rankings view_{};
};

}  // namespace plcuda_ml::knn
