// A whole search: batches of queries, each through all the rounds.
#pragma once

#include "plcuda_ml/knn/candidates.h"
#include "plcuda_ml/knn/screen.h"

namespace plcuda_ml::knn {

// What the SQL functions have in common.
struct Request {
  plcuda::table store;
  plcuda::text id_column;
  plcuda::text vector_column;
  int k;
  plcuda::row_mask filter;
};

struct Answer {
  plcuda::array<int> query;
  plcuda::array<int64_t> id;
  plcuda::array<float> distance;
};

inline Ids ids_of(const plcuda::table& store, plcuda::text name) {
  switch (store.type_oid(name)) {
    case PG_INT2OID:
      return {store.column<int16_t>(name, plcuda::allow_nulls).data(), sizeof(int16_t)};
    case PG_INT4OID:
      return {store.column<int32_t>(name, plcuda::allow_nulls).data(), sizeof(int32_t)};
    case PG_INT8OID:
      return {store.column<int64_t>(name, plcuda::allow_nulls).data(), sizeof(int64_t)};
    default:
      refuse_type(store, name, "The id column must be smallint, integer or bigint.");
  }
}

template <class T>
__global__ void describe_row(Ids ids, Vectors<T> rows, uint32_t row, long long* id_and_length) {
  id_and_length[0] = ids[row];
  id_and_length[1] = static_cast<long long>(rows.column.length(row));
}

template <class T>
[[noreturn]] void refuse_row(const Request& request, Ids ids, Vectors<T> rows, uint32_t row) {
  const plcuda::buffer<long long> facts(2);
  describe_row<<<1, 1>>>(ids, rows, row, facts.data());
  const long long id = facts.get(0);
  if (const long long length = facts.get(1); length != rows.length) {
    plcuda::error(bad_data(), "a query has length %u, but \"%s\" has length %lld where %s is %lld",
                  rows.length, request.vector_column, length, request.id_column, id);
  }
  plcuda::error(bad_data().hint("Delete such rows, set them to NULL, or filter them out."),
                "\"%s\" contains NaN or infinity where %s is %lld", request.vector_column,
                request.id_column, id);
}

// In pairs of a tile and a query.
struct Progress {
  size_t done;
  size_t total;
};

// A Method is a Scan or a Screen.
template <class Method>
Standing visit_rows(Method method, const RankingStore& rankings, const std::vector<Round>& rounds,
                    Progress progress) {
  for (;;) {
    size_t done = progress.done;
    for (const Round& round : rounds) {
      for (uint32_t start = 0; start < round.tiles;) {
        // Launches must not run far ahead of the device, where a cancel could not reach them.
        if (start != 0) {
          plcuda::check(cudaStreamSynchronize(nullptr));
        }
        report_progress(done, progress.total);
        const uint32_t tiles = method.advance(round.part(start, round.tiles));
        rankings.settle();
        start += tiles;
        done += size_t{tiles} * rankings.queries();
      }
    }
    if (Standing standing = rankings.standing();
        standing.trouble.unsound_row != 0 || standing.trouble.has_lost_offers == 0) {
      return standing;
    }
    rankings.start_again();
  }
}

// Packing the rows for tensor cores costs about as much as scanning them for this many queries.
inline constexpr size_t least_screened_queries = 5;
inline constexpr size_t least_screened_pairs = size_t{1} << 16;
inline constexpr size_t most_queries_in_batch = 1024;

// Fewer rounds take fewer launches, and have more offers to keep and sort.
inline unsigned growth_for(unsigned k, size_t queries) {
  return queries >= least_screened_queries ? 4 : k <= 64 ? 64 : 16;
}

// `queries` lie one after the other, each as long as a row.
template <class Batch, class T, class Metric, class Element>
Answer search(const Request& request, const Vectors<T>& rows, Metric metric, const Element* queries,
              size_t query_count) {
  using Space = Batch::Space;
  const Ids ids = ids_of(request.store, request.id_column);
  if (request.store.rows() == 0) {
    plcuda::warning("the store has no rows");
  }
  const CandidateList list(
      request.filter, request.store.numbers(request.id_column, plcuda::allow_nulls), rows.column);
  const Candidates candidates = list.device();
  const unsigned k = Min(static_cast<unsigned>(request.k), candidates.count);
  const Answer answer{plcuda::make_array<int>(query_count * k),
                      plcuda::make_array<int64_t>(query_count * k),
                      plcuda::make_array<float>(query_count * k)};
  if (k == 0) {
    return answer;
  }

  const size_t query_size = rows.size / sizeof(T);
  const size_t most_room = room_for_offers(k, growth_for(k, most_queries_in_batch));
  const size_t batch_size =
      Min(Max(scratch_bytes / Max(most_room * sizeof(Neighbour), query_size * sizeof(double)),
              size_t{1}),
          most_queries_in_batch);
  const size_t tiles = parts_for(candidates.count, tile_rows);
  for (size_t first = 0; first < query_count; first += batch_size) {
    const size_t count = Min(batch_size, query_count - first);
    const Batch batch(rows, metric, queries + first * query_size, count);
    const bool is_screened =
        count >= least_screened_queries && count * candidates.count >= least_screened_pairs &&
        batch.space().steps() <= Screen<Space>::most_steps && uses_tensor_cores();
    const unsigned growth = growth_for(k, count);
    const RankingStore rankings(count, k, Min(room_for_offers(k, growth), tiles * tile_rows), ids);
    const Progress progress{first * tiles, query_count * tiles};
    const std::vector<Round> rounds = plan_rounds(candidates, growth, rankings.device().room);
    const auto [trouble, best] =
        is_screened ? visit_rows(Screen(batch.space(), rankings, candidates.count), rankings,
                                 rounds, progress)
                    : visit_rows(Scan(batch.space(), rankings), rankings, rounds, progress);
    if (trouble.unsound_row != 0) {
      refuse_row(request, ids, rows, trouble.unsound_row - 1);
    }
    size_t place = first * k;
    for (const Neighbour& neighbour : best) {
      answer.query[place] = static_cast<int>(place / k + 1);
      answer.id[place] = neighbour.id;
      answer.distance[place++] = neighbour.distance();
    }
  }
  return answer;
}

}  // namespace plcuda_ml::knn
