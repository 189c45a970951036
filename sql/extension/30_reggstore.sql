-- The schema of gstore_fdw's own objects, and the type that names a store.

DO $$
BEGIN
  IF pg_catalog.current_schema() OPERATOR(pg_catalog.<>) 'plcuda' THEN
    CREATE SCHEMA plcuda;
    COMMENT ON SCHEMA plcuda IS 'functions, views and storage of plcuda';
  END IF;
END
$$;

CREATE TYPE reggstore;
CREATE FUNCTION plcuda.reggstore_in(cstring) RETURNS reggstore
  AS 'MODULE_PATHNAME', 'plcuda_reggstore_in' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION plcuda.reggstore_out(reggstore) RETURNS cstring
  AS 'regclassout' LANGUAGE internal STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION plcuda.reggstore_recv(internal) RETURNS reggstore
  AS 'MODULE_PATHNAME', 'plcuda_reggstore_recv' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION plcuda.reggstore_send(reggstore) RETURNS bytea
  AS 'regclasssend' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE TYPE reggstore (
  INPUT = plcuda.reggstore_in, OUTPUT = plcuda.reggstore_out,
  RECEIVE = plcuda.reggstore_recv, SEND = plcuda.reggstore_send,
  LIKE = pg_catalog.oid, CATEGORY = 'N');
COMMENT ON TYPE reggstore IS 'registered gstore_fdw table';

DO $$
DECLARE
  source text;
  symbol text;
BEGIN
  FOR source, symbol IN
    VALUES ('oid', 'oid'), ('regclass', 'oid'), ('int4', 'oid'), ('int8', 'bigint'),
           ('text', 'text'), ('"varchar"', 'text')
  LOOP
    EXECUTE pg_catalog.format(
      $sql$
        CREATE FUNCTION plcuda.reggstore(pg_catalog.%1$s) RETURNS reggstore
          AS 'MODULE_PATHNAME', 'plcuda_reggstore_from_%2$s' LANGUAGE c STABLE STRICT PARALLEL SAFE;
        COMMENT ON FUNCTION plcuda.reggstore(pg_catalog.%1$s) IS 'convert to reggstore';
        CREATE CAST (pg_catalog.%1$s AS reggstore)
          WITH FUNCTION plcuda.reggstore(pg_catalog.%1$s) AS IMPLICIT
      $sql$, source, symbol);
  END LOOP;
END
$$;

CREATE CAST (reggstore AS pg_catalog.oid) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (reggstore AS pg_catalog.regclass) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (reggstore AS pg_catalog.int4) WITHOUT FUNCTION AS ASSIGNMENT;

-- pg_upgrade cannot restore this cast if it borrows pg_catalog.int8(oid).
CREATE FUNCTION plcuda.int8(reggstore) RETURNS pg_catalog.int8
  AS 'oidtoi8' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION plcuda.int8(reggstore) IS 'convert reggstore to int8';
CREATE CAST (reggstore AS pg_catalog.int8) WITH FUNCTION plcuda.int8(reggstore) AS ASSIGNMENT;

