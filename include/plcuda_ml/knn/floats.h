// knn: its arguments.
#pragma once

#include "plcuda_ml/knn/float_space.h"
#include "plcuda_ml/knn/search.h"

namespace plcuda_ml::knn {

inline FloatMetric float_metric(plcuda::text name) {
  if (name != "l2" && name != "cosine" && name != "inner_product") {
    plcuda::error(bad_argument().hint("The metrics are l2, cosine and inner_product."),
                  "unknown metric \"%s\"", name);
  }
  return name == "l2"       ? FloatMetric::l2
         : name == "cosine" ? FloatMetric::cosine
                            : FloatMetric::inner_product;
}

inline Answer search_floats(const Request& request, const plcuda::array<float>& queries,
                            int dimensions, plcuda::text metric_name) {
  const FloatMetric metric = float_metric(metric_name);
  require_range("k", request.k, 1, most_neighbours);
  require_finite("queries", queries);
  if (dimensions > 2) {
    plcuda::error(bad_argument(), "queries must have one or two dimensions, not %d", dimensions);
  }
  const size_t count = dimensions == 1 ? 1 : queries.height();
  const size_t length = dimensions == 1 ? queries.size() : queries.width();
  const auto search_column = [&]<class T>(T /*sample*/) {
    const Vectors<T> rows(request.store, request.vector_column, length, length * sizeof(T));
    return search<FloatBatch<T>>(request, rows, metric, queries.data(), count);
  };
  if (request.store.has_matrix<float>(request.vector_column)) {
    return search_column(float{});
  }
  if (!request.store.has_matrix<__half>(request.vector_column)) {
    refuse_type(request.store, request.vector_column,
                "The vector column must be real[], vector or halfvec.");
  }
  return search_column(__half{});
}

}  // namespace plcuda_ml::knn
