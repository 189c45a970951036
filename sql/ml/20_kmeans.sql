CREATE FUNCTION plcuda_ml.kmeans_train(
  store reggstore, features text[], k int, max_iterations int DEFAULT 100,
  tolerance real DEFAULT 1e-4, seed int DEFAULT 0, init real[] DEFAULT NULL,
  OUT centroids real[], OUT inertia float8, OUT iterations int)
LANGUAGE plcuda STABLE COST 100000 AS $$
#plcuda_decl
#include <plcuda_ml/kmeans/train.h>
#plcuda_begin
if (store.is_null() || features.is_null() || plcuda::is_null(k) ||
    plcuda::is_null(max_iterations) || plcuda::is_null(tolerance) || plcuda::is_null(seed)) return;
const auto model =
    plcuda_ml::kmeans::train(store, features, {k, max_iterations, tolerance, seed, init});
centroids = model.centroids;
inertia = model.inertia;
iterations = model.iterations;
#plcuda_end
$$;
COMMENT ON FUNCTION plcuda_ml.kmeans_train IS 'cluster the rows of a store';

CREATE FUNCTION plcuda_ml.kmeans_predict(centroids real[], features float8[]) RETURNS int
LANGUAGE plcuda IMMUTABLE STRICT PARALLEL SAFE AS $$
#plcuda_concurrent
#plcuda_decl
#include <plcuda_ml/reports.h>
#plcuda_begin
using namespace plcuda_ml;
const size_t width = features.size();
if (centroids.empty()) plcuda::error(bad_argument(), "centroids must not be empty");
if (centroids.width() != width) {
  plcuda::error(bad_argument(), "the centroids have %zu features, but the row has %zu",
                centroids.width(), width);
}
require_finite("centroids", centroids);
if (features.has_nulls()) return plcuda::null;
require_finite("features", features);

const float* centroid = centroids.data();
const double* const row = features.data();
double least = INFINITY;
int nearest = 0;
for (size_t label = 1; label <= centroids.height(); ++label, centroid += width) {
  double distance = 0;
  for (size_t j = 0; j < width; ++j) distance += (row[j] - centroid[j]) * (row[j] - centroid[j]);
  if (distance < least) least = distance, nearest = label;
}
if (nearest == 0) plcuda::error(plcuda::error_code("22003"), "the features are too large");
return nearest;
#plcuda_end
$$;
COMMENT ON FUNCTION plcuda_ml.kmeans_predict IS 'the number of the nearest centroid, from 1';

