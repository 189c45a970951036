-- Functions of one matrix.

CREATE FUNCTION array_matrix_validation(anyarray) RETURNS boolean
  AS 'MODULE_PATHNAME', 'plcuda_array_matrix_validation' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION array_matrix_validation(anyarray) IS 'whether the array is a matrix';

CREATE FUNCTION array_matrix_height(anyarray) RETURNS integer
  AS 'MODULE_PATHNAME', 'plcuda_array_matrix_height' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION array_matrix_height(anyarray) IS 'number of rows in a matrix';

CREATE FUNCTION array_matrix_width(anyarray) RETURNS integer
  AS 'MODULE_PATHNAME', 'plcuda_array_matrix_width' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION array_matrix_width(anyarray) IS 'number of columns in a matrix';

CREATE FUNCTION transpose(anyarray) RETURNS anyarray
  AS 'MODULE_PATHNAME', 'plcuda_transpose' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION transpose(anyarray) IS 'matrix with its rows and columns exchanged';

CREATE FUNCTION plcuda_matrix_unnest_support(internal) RETURNS internal
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION plcuda_matrix_unnest_support(internal) IS 'planner support for matrix_unnest';

CREATE FUNCTION matrix_unnest(anyarray) RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'plcuda_matrix_unnest' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
  SUPPORT plcuda_matrix_unnest_support;
COMMENT ON FUNCTION matrix_unnest(anyarray) IS 'the rows of a matrix, as records';

