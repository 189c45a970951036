-- The wrapper, and the event triggers that keep stores in step with DDL.

CREATE FUNCTION plcuda.gstore_handler() RETURNS fdw_handler
  AS 'MODULE_PATHNAME', 'plcuda_gstore_handler' LANGUAGE c;
COMMENT ON FUNCTION plcuda.gstore_handler() IS 'handler of gstore_fdw';

CREATE FUNCTION plcuda.gstore_validator(text[], oid) RETURNS void
  AS 'MODULE_PATHNAME', 'plcuda_gstore_validator' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.gstore_validator(text[], oid) IS 'validator of gstore_fdw';

CREATE FOREIGN DATA WRAPPER gstore_fdw
  HANDLER plcuda.gstore_handler VALIDATOR plcuda.gstore_validator;
COMMENT ON FOREIGN DATA WRAPPER gstore_fdw IS 'tables that PL/CUDA functions find in GPU memory';

CREATE SERVER gstore_fdw FOREIGN DATA WRAPPER gstore_fdw;
COMMENT ON SERVER gstore_fdw IS 'tables that PL/CUDA functions find in GPU memory';

CREATE FUNCTION plcuda.gstore_event() RETURNS event_trigger
  AS 'MODULE_PATHNAME', 'plcuda_gstore_event' LANGUAGE c;
COMMENT ON FUNCTION plcuda.gstore_event() IS 'internal to gstore_fdw';

CREATE EVENT TRIGGER plcuda_gstore_start ON ddl_command_start
  WHEN TAG IN ('DROP EXTENSION', 'DROP OWNED', 'DROP SCHEMA')
  EXECUTE FUNCTION plcuda.gstore_event();

CREATE EVENT TRIGGER plcuda_gstore_drop ON sql_drop EXECUTE FUNCTION plcuda.gstore_event();

CREATE EVENT TRIGGER plcuda_gstore_end ON ddl_command_end
  WHEN TAG IN ('ALTER DOMAIN', 'ALTER FOREIGN TABLE', 'ALTER POLICY', 'ALTER TABLE', 'ALTER TYPE',
               'ALTER VIEW', 'CREATE DOMAIN', 'CREATE FOREIGN TABLE', 'CREATE FUNCTION',
               'CREATE MATERIALIZED VIEW', 'CREATE POLICY', 'CREATE PROCEDURE', 'CREATE RULE',
               'CREATE SCHEMA', 'CREATE TABLE', 'CREATE TRIGGER', 'CREATE VIEW')
  EXECUTE FUNCTION plcuda.gstore_event();

ALTER EVENT TRIGGER plcuda_gstore_start ENABLE ALWAYS;
ALTER EVENT TRIGGER plcuda_gstore_drop ENABLE ALWAYS;
ALTER EVENT TRIGGER plcuda_gstore_end ENABLE ALWAYS;
