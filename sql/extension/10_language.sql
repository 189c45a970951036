CREATE FUNCTION plcuda_call_handler() RETURNS pg_catalog.language_handler
  AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION plcuda_call_handler() IS 'call handler of PL/CUDA';

CREATE FUNCTION plcuda_inline_handler(pg_catalog.internal) RETURNS pg_catalog.void
  AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda_inline_handler(pg_catalog.internal) IS 'handler of PL/CUDA for DO';

CREATE FUNCTION plcuda_validator(pg_catalog.oid) RETURNS pg_catalog.void
  AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda_validator(pg_catalog.oid) IS 'validator of PL/CUDA';

-- Untrusted: host code can do whatever the server's user can.
CREATE LANGUAGE plcuda
  HANDLER plcuda_call_handler INLINE plcuda_inline_handler VALIDATOR plcuda_validator;
COMMENT ON LANGUAGE plcuda IS 'PL/CUDA procedural language';

CREATE FUNCTION plcuda_function_source(pg_catalog.regproc) RETURNS pg_catalog.text
  AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION plcuda_function_source(pg_catalog.regproc) IS
  'CUDA source assembled from a PL/CUDA function, with #plcuda_include unexpanded';

