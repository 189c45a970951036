-- Conditions on a store, which a function takes as a mask of its rows.

CREATE TYPE plcuda.row_filter;
CREATE FUNCTION plcuda.row_filter_in(cstring) RETURNS plcuda.row_filter
  AS 'MODULE_PATHNAME', 'plcuda_row_filter_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION plcuda.row_filter_out(plcuda.row_filter) RETURNS cstring
  AS 'MODULE_PATHNAME', 'plcuda_row_filter_out' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE TYPE plcuda.row_filter (
  INPUT = plcuda.row_filter_in, OUTPUT = plcuda.row_filter_out, STORAGE = extended);
COMMENT ON TYPE plcuda.row_filter IS 'condition on the rows of a store';

CREATE FUNCTION plcuda.gstore_where(store reggstore, condition text) RETURNS plcuda.row_filter
  AS 'MODULE_PATHNAME', 'plcuda_gstore_where' LANGUAGE c STABLE;
COMMENT ON FUNCTION plcuda.gstore_where(reggstore, text) IS 'make a row filter for a function';

CREATE FUNCTION plcuda.gstore_where(store reggstore, condition text, VARIADIC params "any")
  RETURNS plcuda.row_filter
  AS 'MODULE_PATHNAME', 'plcuda_gstore_where' LANGUAGE c STABLE;
COMMENT ON FUNCTION plcuda.gstore_where(reggstore, text, "any")
  IS 'make a row filter for a function, with values for $1, $2 and so on';

