
CREATE FUNCTION plcuda.show_progress()
  RETURNS TABLE (pid integer, function pg_catalog.regprocedure, done bigint, total bigint)
  AS 'MODULE_PATHNAME', 'plcuda_show_progress' LANGUAGE c STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION plcuda.show_progress() IS 'internal to PL/CUDA';
CREATE VIEW plcuda.progress AS SELECT * FROM plcuda.show_progress();
COMMENT ON VIEW plcuda.progress IS 'how far the running PL/CUDA calls of this database have come';
GRANT SELECT ON plcuda.progress TO PUBLIC;

