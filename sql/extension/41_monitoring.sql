CREATE FUNCTION plcuda.show_devices()
  RETURNS TABLE (device_type text, device integer, name text, memory bigint,
                 compute_capability text, driver text, peer_access boolean, gpudirect_rdma boolean)
  AS 'MODULE_PATHNAME', 'plcuda_show_devices' LANGUAGE c;
COMMENT ON FUNCTION plcuda.show_devices() IS 'internal to PL/CUDA';
CREATE VIEW plcuda.devices AS SELECT * FROM plcuda.show_devices();
COMMENT ON VIEW plcuda.devices IS 'the devices that PL/CUDA functions can run on';

CREATE FUNCTION plcuda.show_activity()
  RETURNS TABLE (worker_pid integer, worker_type text, device_type text, device integer, datid oid,
                 backend_pid integer, role pg_catalog.regrole, function pg_catalog.regprocedure,
                 state text, progress_done bigint, progress_total bigint, device_memory bigint)
  AS 'MODULE_PATHNAME', 'plcuda_show_activity' LANGUAGE c;
COMMENT ON FUNCTION plcuda.show_activity() IS 'internal to PL/CUDA';
CREATE VIEW plcuda.activity AS SELECT * FROM plcuda.show_activity();
COMMENT ON VIEW plcuda.activity IS 'the PL/CUDA workers of this server, their calls and their queue';

CREATE FUNCTION plcuda.show_statistics()
  RETURNS TABLE (function pg_catalog.regprocedure, calls bigint, errors bigint,
                 compile_time double precision, queue_time double precision,
                 transfer_time double precision, run_time double precision)
  AS 'MODULE_PATHNAME', 'plcuda_show_statistics' LANGUAGE c;
COMMENT ON FUNCTION plcuda.show_statistics() IS 'internal to PL/CUDA';
CREATE VIEW plcuda.stat_functions AS SELECT * FROM plcuda.show_statistics();
COMMENT ON VIEW plcuda.stat_functions
  IS 'the calls of each PL/CUDA function of this database, and their milliseconds';

GRANT SELECT ON plcuda.devices, plcuda.activity, plcuda.stat_functions TO PUBLIC;

CREATE FUNCTION plcuda.stat_reset() RETURNS void
  AS 'MODULE_PATHNAME', 'plcuda_stat_reset' LANGUAGE c;
COMMENT ON FUNCTION plcuda.stat_reset() IS 'empty plcuda.stat_functions for this database';

CREATE FUNCTION plcuda.diagnose() RETURNS TABLE (component text, ok boolean, detail text, hint text)
  AS 'MODULE_PATHNAME', 'plcuda_diagnose' LANGUAGE c;
COMMENT ON FUNCTION plcuda.diagnose() IS 'check what PL/CUDA needs, and say how to mend it';

CREATE FUNCTION plcuda.compile_all()
  RETURNS TABLE (function pg_catalog.regprocedure, ok boolean, sqlstate text, message text,
                 detail text, hint text)
  AS 'MODULE_PATHNAME', 'plcuda_compile_all' LANGUAGE c;
COMMENT ON FUNCTION plcuda.compile_all()
  IS 'compile each PL/CUDA function of this database, and say which fail';

REVOKE ALL ON FUNCTION plcuda.stat_reset(), plcuda.diagnose(), plcuda.compile_all() FROM PUBLIC;
GRANT EXECUTE ON FUNCTION plcuda.diagnose() TO pg_monitor;

