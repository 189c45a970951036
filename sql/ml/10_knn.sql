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

