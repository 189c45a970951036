// knn_bits: its arguments.
#pragma once

#include "plcuda_ml/knn/bit_space.h"
#include "plcuda_ml/knn/search.h"

namespace plcuda_ml::knn {

inline Answer search_bits(const Request& request, const plcuda::bit_strings& queries,
                          plcuda::text metric) {
  constexpr size_t most_bits = size_t{1} << 24;  // A real holds every count up to here.
  if (metric != "tanimoto" && metric != "hamming") {
    plcuda::error(bad_argument().hint("The metrics are tanimoto and hamming."),
                  "unknown metric \"%s\"", metric);
  }
  require_range("k", request.k, 1, most_neighbours);
  if (!request.store.has_matrix<uint8_t>(request.vector_column)) {
    refuse_type(request.store, request.vector_column, "The vector column must be bit or varbit.");
  }
  size_t length = 0;
  std::vector<uint8_t> bytes;
  for (size_t i = 0; i < queries.size(); ++i) {
    if (queries.is_null(i)) {
      plcuda::error(plcuda::error_code("22004"), "queries must not contain NULL");
    }
    const plcuda::bits query = queries[i];
    if (i != 0 && query.size() != length) {
      plcuda::error(bad_argument(), "query %zu has %zu bits, but the first has %zu", i + 1,
                    query.size(), length);
    }
    length = query.size();
    require_range("the length of a query", static_cast<long long>(length), 1, most_bits);
    bytes.insert(bytes.end(), query.bytes().begin(), query.bytes().end());
  }
  const Vectors<uint8_t> rows(request.store, request.vector_column, length, parts_for(length, 8));
  return search<BitBatch>(request, rows,
                          metric == "hamming" ? BitMetric::hamming : BitMetric::tanimoto,
                          bytes.data(), queries.size());
}

}  // namespace plcuda_ml::knn
