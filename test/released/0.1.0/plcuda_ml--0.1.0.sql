\echo Use "CREATE EXTENSION plcuda_ml" to load this file. \quit

-- A schema's owner could put objects of its own in the place of ours.
DO $$
BEGIN
  IF EXISTS (SELECT FROM pg_catalog.pg_namespace JOIN pg_catalog.pg_roles AS owner
             ON owner.oid = nspowner WHERE nspname = 'plcuda_ml'::name AND NOT rolsuper) THEN
    RAISE insufficient_privilege USING MESSAGE = 'schema "plcuda_ml" must be owned by a superuser',
      HINT = 'Drop it, or check what it holds and change its owner.';
  END IF;
END
$$;

GRANT USAGE ON SCHEMA plcuda_ml TO PUBLIC;

-- Exact nearest neighbours. Only the filter may be NULL, so these cannot be STRICT.

CREATE FUNCTION plcuda_ml.knn(
  store reggstore, id_column text, vector_column text, queries real[], k int,
  metric text DEFAULT 'l2', filter plcuda.row_filter DEFAULT NULL)
RETURNS TABLE (query int, id bigint, distance real) LANGUAGE plcuda STABLE ROWS 100 AS $$
#plcuda_concurrent
#plcuda_decl
#include <plcuda_ml/knn/floats.h>
#plcuda_begin
if (store.is_null() || plcuda::is_null(id_column) || plcuda::is_null(vector_column) ||
    queries.is_null() || plcuda::is_null(k) || plcuda::is_null(metric)) return;
const auto answer = plcuda_ml::knn::search_floats(
    {store, id_column, vector_column, k, filter}, queries, ARR_NDIM(arg4), metric);
query = answer.query;
id = answer.id;
distance = answer.distance;
#plcuda_end
$$;
COMMENT ON FUNCTION plcuda_ml.knn IS 'the k nearest vectors of a store, for each query';

CREATE FUNCTION plcuda_ml.knn_bits(
  store reggstore, id_column text, vector_column text, queries varbit[], k int,
  metric text DEFAULT 'tanimoto', filter plcuda.row_filter DEFAULT NULL)
RETURNS TABLE (query int, id bigint, distance real) LANGUAGE plcuda STABLE ROWS 100 AS $$
#plcuda_concurrent
#plcuda_decl
#include <plcuda_ml/knn/bits.h>
#plcuda_begin
if (store.is_null() || plcuda::is_null(id_column) || plcuda::is_null(vector_column) ||
    queries.is_null() || plcuda::is_null(k) || plcuda::is_null(metric)) return;
const auto answer = plcuda_ml::knn::search_bits(
    {store, id_column, vector_column, k, filter}, queries, metric);
query = answer.query;
id = answer.id;
distance = answer.distance;
#plcuda_end
$$;
COMMENT ON FUNCTION plcuda_ml.knn_bits IS 'the k nearest bit strings of a store, for each query';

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

CREATE FUNCTION plcuda_ml.logreg_train(
  store reggstore, label text, features text[], max_iterations int DEFAULT 20,
  tolerance float8 DEFAULT 1e-6, l2 float8 DEFAULT 0,
  OUT coefficients float8[], OUT iterations int, OUT converged bool)
LANGUAGE plcuda STABLE STRICT COST 100000 AS $$
#plcuda_decl
#include <plcuda_ml/logreg/train.h>
#plcuda_begin
const auto model =
    plcuda_ml::logreg::train(store, features, {label, max_iterations, tolerance, l2});
coefficients = model.coefficients;
iterations = model.iterations;
converged = model.converged;
#plcuda_end
$$;
COMMENT ON FUNCTION plcuda_ml.logreg_train IS 'fit a logistic regression to the rows of a store';

CREATE FUNCTION plcuda_ml.logreg_predict(coefficients float8[], features float8[]) RETURNS float8
LANGUAGE plcuda IMMUTABLE STRICT PARALLEL SAFE AS $$
#plcuda_concurrent
#plcuda_decl
#include <plcuda_ml/reports.h>
#plcuda_begin
using namespace plcuda_ml;
if (coefficients.size() != features.size() + 1) {
  plcuda::error(bad_argument().hint("The intercept comes first."),
                "%zu features need %zu coefficients, not %zu", features.size(),
                features.size() + 1, coefficients.size());
}
require_finite("coefficients", coefficients);
if (features.has_nulls()) return plcuda::null;
require_finite("features", features);

double log_odds = coefficients[0];
for (size_t j = 0; j < features.size(); ++j) log_odds += coefficients[j + 1] * features[j];
if (std::isnan(log_odds)) plcuda::error(plcuda::error_code("22003"), "the features are too large");
return 1 / (1 + exp(-log_odds));
#plcuda_end
$$;
COMMENT ON FUNCTION plcuda_ml.logreg_predict IS 'the probability that the label is true';

-- Arrays of other numbers could be cast to either floating type, so they need forms of their own.
DO $generate$
DECLARE
  element text;
BEGIN
  FOREACH element IN ARRAY '{real, float8, smallint, integer, bigint, numeric}'::text[] LOOP
    EXECUTE pg_catalog.format(CASE WHEN element IN ('real', 'float8') THEN $sql$
CREATE FUNCTION plcuda_ml.matmul(a %1$s[], b %1$s[]) RETURNS %1$s[]
LANGUAGE plcuda IMMUTABLE STRICT PARALLEL SAFE AS $$
#plcuda_concurrent
#plcuda_library cublas
#plcuda_decl
#include <plcuda_ml/matmul.h>
#plcuda_begin
return plcuda_ml::matmul(a, b, Max(ARR_NDIM(arg1), ARR_NDIM(arg2)));
#plcuda_end
$$ $sql$ ELSE $sql$
CREATE FUNCTION plcuda_ml.matmul(a %1$s[], b %1$s[]) RETURNS float8[]
IMMUTABLE STRICT PARALLEL SAFE RETURN plcuda_ml.matmul(a::float8[], b::float8[]) $sql$ END, element);
    EXECUTE pg_catalog.format('COMMENT ON FUNCTION plcuda_ml.matmul(%1$s[], %1$s[]) IS %2$L',
                              element, 'the product of two matrices');
  END LOOP;
END
$generate$;
