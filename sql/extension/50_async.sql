-- Asynchronous calls belong to one process, so none of these is parallel safe.

CREATE FUNCTION plcuda.submit(func text) RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_submit' LANGUAGE c;
COMMENT ON FUNCTION plcuda.submit(text) IS 'start a call of a PL/CUDA function';

CREATE FUNCTION plcuda.submit(func text, VARIADIC args "any") RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_submit' LANGUAGE c;
COMMENT ON FUNCTION plcuda.submit(text, "any") IS 'start a call of a PL/CUDA function';

CREATE FUNCTION plcuda.submit_to(server name, func text) RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_submit_to' LANGUAGE c;
COMMENT ON FUNCTION plcuda.submit_to(name, text) IS 'start a call on another server';

CREATE FUNCTION plcuda.submit_to(server name, func text, VARIADIC args "any") RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_submit_to' LANGUAGE c;
COMMENT ON FUNCTION plcuda.submit_to(name, text, "any") IS 'start a call on another server';

CREATE FUNCTION plcuda.probe(id bigint) RETURNS boolean
  AS 'MODULE_PATHNAME', 'plcuda_probe' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.probe(bigint) IS 'whether a call has finished';

CREATE FUNCTION plcuda.wait(id bigint) RETURNS boolean
  AS 'MODULE_PATHNAME', 'plcuda_wait' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.wait(bigint) IS 'wait for a call, and say whether it succeeded';

CREATE FUNCTION plcuda.wait_any(ids bigint[] DEFAULT NULL) RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_wait_any' LANGUAGE c;
COMMENT ON FUNCTION plcuda.wait_any(bigint[]) IS 'wait for the first of some calls to finish';

CREATE FUNCTION plcuda.wait_all(ids bigint[] DEFAULT NULL) RETURNS boolean
  AS 'MODULE_PATHNAME', 'plcuda_wait_all' LANGUAGE c;
COMMENT ON FUNCTION plcuda.wait_all(bigint[]) IS 'wait for some calls, and say whether all succeeded';

CREATE FUNCTION plcuda.cancel(id bigint) RETURNS boolean
  AS 'MODULE_PATHNAME', 'plcuda_cancel' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.cancel(bigint) IS 'stop a call, unless it has finished';

CREATE FUNCTION plcuda.result(id bigint, type anyelement) RETURNS anyelement
  AS 'MODULE_PATHNAME', 'plcuda_result' LANGUAGE c;
COMMENT ON FUNCTION plcuda.result(bigint, anyelement)
  IS 'wait for a call, give its value or raise its error, and forget it';

CREATE FUNCTION plcuda.result_rows(id bigint, type anyelement) RETURNS SETOF anyelement
  AS 'MODULE_PATHNAME', 'plcuda_result' LANGUAGE c;
COMMENT ON FUNCTION plcuda.result_rows(bigint, anyelement)
  IS 'wait for a call, give its rows or raise its error, and forget it';

CREATE FUNCTION plcuda.show_calls()
  RETURNS TABLE (id bigint, function text, server text, state text, sqlstate text, message text,
                 submitted_at timestamptz)
  AS 'MODULE_PATHNAME', 'plcuda_show_calls' LANGUAGE c;
COMMENT ON FUNCTION plcuda.show_calls() IS 'internal to PL/CUDA';
CREATE VIEW plcuda.calls AS SELECT * FROM plcuda.show_calls();
COMMENT ON VIEW plcuda.calls IS 'the asynchronous calls of this connection';
GRANT SELECT ON plcuda.calls TO PUBLIC;
