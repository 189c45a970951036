\echo Use "CREATE EXTENSION plcuda" to load this file. \quit

-- A schema's owner could put objects of its own in the place of ours.
DO $$
BEGIN
  IF EXISTS (SELECT FROM pg_catalog.pg_namespace JOIN pg_catalog.pg_roles AS owner
             ON owner.oid = nspowner WHERE nspname = 'plcuda'::name AND NOT rolsuper) THEN
    RAISE insufficient_privilege USING MESSAGE = 'schema "plcuda" must be owned by a superuser',
      HINT = 'Drop it, or check what it holds and change its owner.';
  END IF;
END
$$;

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

-- The array_matrix aggregates.
--
-- They are declared for each element type, so that the parser converts mixed arguments. Building
-- a VARIADIC array for each row costs more than all the rest, so short rows have forms of their
-- own, which the parser prefers.

CREATE FUNCTION plcuda_array_matrix_array_transfn(internal, anyarray) RETURNS internal
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION plcuda_array_matrix_array_transfn(internal, anyarray)
  IS 'aggregate transition function';

CREATE FUNCTION plcuda_array_matrix_bits_transfn(internal, bit) RETURNS internal
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION plcuda_array_matrix_bits_transfn(internal, bit)
  IS 'aggregate transition function';

DO $do$
DECLARE
  max_fixed_width CONSTANT integer := 8;
  aggregate_template CONSTANT pg_catalog.text := $$
    CREATE AGGREGATE array_matrix(%1$s) (
      STYPE = internal, SSPACE = 1024, PARALLEL = SAFE,
      SFUNC = plcuda_array_matrix_%2$s_transfn,
      FINALFUNC = plcuda_array_matrix_%3$s_finalfn);
    COMMENT ON AGGREGATE array_matrix(%1$s) IS %4$L;
  $$;
  element pg_catalog.text;
BEGIN
  FOR width IN 1..max_fixed_width LOOP
    EXECUTE pg_catalog.format($$
      CREATE FUNCTION plcuda_array_matrix_scalars_transfn(internal%1$s) RETURNS internal
        AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
      COMMENT ON FUNCTION plcuda_array_matrix_scalars_transfn(internal%1$s)
        IS 'aggregate transition function';
    $$, pg_catalog.repeat(', anyelement', width));
  END LOOP;

  FOREACH element IN ARRAY ARRAY['bool', 'int2', 'int4', 'int8', 'float4', 'float8'] LOOP
    EXECUTE pg_catalog.format($$
      CREATE FUNCTION plcuda_array_matrix_%1$s_finalfn(internal) RETURNS pg_catalog.%1$s[]
        AS 'MODULE_PATHNAME', 'plcuda_array_matrix_finalfn' LANGUAGE c IMMUTABLE PARALLEL SAFE;
      COMMENT ON FUNCTION plcuda_array_matrix_%1$s_finalfn(internal) IS 'aggregate final function';
    $$, element);

    FOR width IN 1..max_fixed_width LOOP
      EXECUTE pg_catalog.format(aggregate_template,
        pg_catalog.array_to_string(
          pg_catalog.array_fill(pg_catalog.concat('pg_catalog.', element), ARRAY[width]), ', '),
        'scalars', element, 'matrix with a row for each input row');
    END LOOP;
    EXECUTE pg_catalog.format(aggregate_template,
      pg_catalog.format('VARIADIC pg_catalog.%s[]', element),
      'array', element, 'matrix with a row for each input row');
  END LOOP;

  EXECUTE pg_catalog.format(aggregate_template,
    'bit', 'bits', 'int4', 'matrix with each bit string packed into a row of integers');
END
$do$;

-- rbind and cbind. The functions are declared for each element type, so that the parser converts
-- mixed arguments.

CREATE FUNCTION plcuda_bind_finalfn(internal, anyarray) RETURNS anyarray
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION plcuda_bind_finalfn(internal, anyarray) IS 'aggregate final function';

DO $do$
DECLARE
  bind record;
  element pg_catalog.text;
BEGIN
  FOR bind IN
    SELECT * FROM (VALUES ('rbind', 'row'), ('cbind', 'column')) AS binds (name, line)
  LOOP
    EXECUTE pg_catalog.format($$
      CREATE FUNCTION plcuda_%1$s_transfn(internal, anyarray) RETURNS internal
        AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
      COMMENT ON FUNCTION plcuda_%1$s_transfn(internal, anyarray)
        IS 'aggregate transition function';

      CREATE AGGREGATE %1$s(anyarray) (
        STYPE = internal, SSPACE = 1024, PARALLEL = SAFE,
        SFUNC = plcuda_%1$s_transfn, FINALFUNC = plcuda_bind_finalfn, FINALFUNC_EXTRA);
      COMMENT ON AGGREGATE %1$s(anyarray) IS 'the %2$ss of all input matrices, padded with zeros';
    $$, bind.name, bind.line);

    FOREACH element IN ARRAY ARRAY['bool', 'int2', 'int4', 'int8', 'float4', 'float8'] LOOP
      EXECUTE pg_catalog.format($$
        CREATE FUNCTION %1$s(%3$s[], %3$s[]) RETURNS %3$s[]
          AS 'MODULE_PATHNAME', 'plcuda_%1$s' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
        COMMENT ON FUNCTION %1$s(%3$s[], %3$s[]) IS 'the %2$ss of two matrices, padded with zeros';

        CREATE FUNCTION %1$s(%3$s, %3$s[]) RETURNS %3$s[]
          AS 'MODULE_PATHNAME', 'plcuda_%1$s_scalar_first'
          LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
        COMMENT ON FUNCTION %1$s(%3$s, %3$s[]) IS 'matrix with a new first %2$s of one value';

        CREATE FUNCTION %1$s(%3$s[], %3$s) RETURNS %3$s[]
          AS 'MODULE_PATHNAME', 'plcuda_%1$s_scalar_last'
          LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
        COMMENT ON FUNCTION %1$s(%3$s[], %3$s) IS 'matrix with a new last %2$s of one value';
      $$, bind.name, bind.line, pg_catalog.concat('pg_catalog.', element));
    END LOOP;
  END LOOP;
END
$do$;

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

-- Looking up a table's columns by name.

CREATE FUNCTION attnum_of(regclass, text) RETURNS smallint
  AS 'MODULE_PATHNAME', 'plcuda_attnum_of' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION attnum_of(regclass, text) IS 'number of the named column';

CREATE FUNCTION attnums_of(regclass, text[]) RETURNS smallint[]
  AS 'MODULE_PATHNAME', 'plcuda_attnums_of' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION attnums_of(regclass, text[]) IS 'numbers of the named columns';

CREATE FUNCTION atttype_of(regclass, text) RETURNS regtype
  AS 'MODULE_PATHNAME', 'plcuda_atttype_of' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION atttype_of(regclass, text) IS 'type of the named column';

CREATE FUNCTION atttypes_of(regclass, text[]) RETURNS regtype[]
  AS 'MODULE_PATHNAME', 'plcuda_atttypes_of' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION atttypes_of(regclass, text[]) IS 'types of the named columns';

CREATE FUNCTION attrs_type_check(regclass, text[], regtype) RETURNS boolean
  AS 'MODULE_PATHNAME', 'plcuda_attrs_type_check' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION attrs_type_check(regclass, text[], regtype)
  IS 'whether all the named columns have the type';

CREATE FUNCTION attrs_types_check(regclass, text[], regtype[]) RETURNS boolean
  AS 'MODULE_PATHNAME', 'plcuda_attrs_types_check' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION attrs_types_check(regclass, text[], regtype[])
  IS 'whether each named column has the corresponding type';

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

-- The tables that hold the rows of all stores. docs/storage.md describes them. The library reads
-- their columns by position.

-- These types hold numbers in a database, and names in a dump.
DO $$
DECLARE
  name text;
  layout text;
BEGIN
  FOR name, layout IN
    VALUES ('key', 'LIKE = pg_catalog.oid'), ('slots', 'STORAGE = extended'),
           ('values', 'STORAGE = external')
  LOOP
    EXECUTE pg_catalog.format(
      $sql$
        CREATE TYPE plcuda.gstore_%1$s;
        CREATE FUNCTION plcuda.gstore_%1$s_in(cstring) RETURNS plcuda.gstore_%1$s
          AS 'MODULE_PATHNAME', 'plcuda_gstore_%1$s_in' LANGUAGE c STABLE STRICT PARALLEL SAFE;
        CREATE FUNCTION plcuda.gstore_%1$s_out(plcuda.gstore_%1$s) RETURNS cstring
          AS 'MODULE_PATHNAME', 'plcuda_gstore_%1$s_out' LANGUAGE c STABLE STRICT PARALLEL SAFE;
        CREATE TYPE plcuda.gstore_%1$s (
          INPUT = plcuda.gstore_%1$s_in, OUTPUT = plcuda.gstore_%1$s_out, %2$s);
        COMMENT ON TYPE plcuda.gstore_%1$s IS 'internal to gstore_fdw'
      $sql$, name, layout);
  END LOOP;
END
$$;
CREATE CAST (plcuda.gstore_key AS pg_catalog.oid) WITHOUT FUNCTION AS IMPLICIT;

CREATE TABLE plcuda.gstore_versions (
  store plcuda.gstore_key PRIMARY KEY,
  lineage bigint NOT NULL,
  version bigint NOT NULL,
  live_rows bigint NOT NULL,
  dead_rows bigint NOT NULL,
  bytes bigint NOT NULL,
  slots plcuda.gstore_slots NOT NULL,
  refreshed_at timestamptz,
  -- A dump leaves it out, so a restore makes it true. The library writes below SQL, and false.
  restored boolean GENERATED ALWAYS AS (true) STORED
);

CREATE TABLE plcuda.gstore_chunks (
  store plcuda.gstore_key,
  lineage bigint,
  chunk bigint,
  id bigint,
  rows bigint NOT NULL,
  header bytea,
  dead_rows bytea,
  PRIMARY KEY (store, lineage, chunk, id)
);

CREATE TABLE plcuda.gstore_pages (
  store plcuda.gstore_key,
  chunk_id bigint,
  page bigint,
  checksum integer,
  data bytea,
  typed_values plcuda.gstore_values,
  PRIMARY KEY (store, chunk_id, page)
);
ALTER TABLE plcuda.gstore_pages ALTER data SET STORAGE PLAIN;

CREATE UNLOGGED TABLE plcuda.gstore_versions_unlogged (LIKE plcuda.gstore_versions INCLUDING ALL);
CREATE UNLOGGED TABLE plcuda.gstore_chunks_unlogged (LIKE plcuda.gstore_chunks INCLUDING ALL);
CREATE UNLOGGED TABLE plcuda.gstore_pages_unlogged (LIKE plcuda.gstore_pages INCLUDING ALL);

CREATE FUNCTION plcuda.gstore_guard() RETURNS trigger
  AS 'MODULE_PATHNAME', 'plcuda_gstore_guard' LANGUAGE c;
COMMENT ON FUNCTION plcuda.gstore_guard() IS 'internal to gstore_fdw';
-- It takes the first column for a store, so it must not be put on any other table.
REVOKE ALL ON FUNCTION plcuda.gstore_guard() FROM PUBLIC;

DO $$
DECLARE
  name text;
  grantee text;
BEGIN
  FOR name IN
    SELECT pg_catalog.format('plcuda.gstore_%s%s', kind, suffix)
    FROM pg_catalog.unnest('{versions,chunks,pages}'::text[]) AS kind,
         pg_catalog.unnest('{"",_unlogged}'::text[]) AS suffix
  LOOP
    -- One store's dead pages may be few beside another's live ones, and still be gigabytes.
    EXECUTE pg_catalog.format(
      $sql$
        COMMENT ON TABLE %1$s IS 'internal to gstore_fdw';
        CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %1$s
          EXECUTE FUNCTION plcuda.gstore_guard();
        CREATE TRIGGER guard_rows BEFORE INSERT ON %1$s
          FOR EACH ROW EXECUTE FUNCTION plcuda.gstore_guard();
        ALTER TABLE %1$s ENABLE ALWAYS TRIGGER guard, ENABLE ALWAYS TRIGGER guard_rows,
          SET (autovacuum_vacuum_scale_factor = 0.02)
      $sql$, name);
    PERFORM pg_catalog.pg_extension_config_dump(name::regclass, '');

    -- Whatever ALTER DEFAULT PRIVILEGES has put there.
    FOR grantee IN
      SELECT DISTINCT CASE acl.grantee WHEN 0::oid THEN 'PUBLIC'
                                       ELSE acl.grantee::regrole::text END
      FROM pg_catalog.pg_class, pg_catalog.aclexplode(relacl) AS acl
      WHERE oid = name::regclass::oid AND acl.grantee <> relowner
    LOOP
      EXECUTE pg_catalog.format('REVOKE ALL ON %s FROM %s', name, grantee);
    END LOOP;
  END LOOP;
END
$$;
GRANT USAGE ON SCHEMA plcuda TO PUBLIC;

-- Stores: filling and tidying.

CREATE FUNCTION plcuda.gstore_create(name text, query text) RETURNS reggstore
  AS 'MODULE_PATHNAME', 'plcuda_gstore_create' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.gstore_create(text, text)
  IS 'create and fill a store from a query, which it remembers';

CREATE FUNCTION plcuda.gstore_refresh(store reggstore) RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_gstore_refresh' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.gstore_refresh(reggstore) IS 'replace the rows of a store from its query';

CREATE FUNCTION plcuda.gstore_merge(store reggstore, key_columns text[], query text) RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_gstore_merge' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.gstore_merge(reggstore, text[], text)
  IS 'update the rows that have the keys of a query, and insert the others';

CREATE FUNCTION plcuda.gstore_compact(store reggstore) RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_gstore_compact' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.gstore_compact(reggstore) IS 'drop the dead rows of a store';

-- Images.

CREATE FUNCTION plcuda.gstore_prewarm(store reggstore) RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_gstore_prewarm' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.gstore_prewarm(reggstore) IS 'load the image of a store';

CREATE FUNCTION plcuda.gstore_evict(store reggstore) RETURNS integer
  AS 'MODULE_PATHNAME', 'plcuda_gstore_evict' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.gstore_evict(reggstore) IS 'free the images of a store that are not in use';

CREATE FUNCTION gstore_export_ipchandle(reggstore) RETURNS bytea
  AS 'MODULE_PATHNAME', 'plcuda_gstore_export' LANGUAGE c STRICT;
COMMENT ON FUNCTION gstore_export_ipchandle(reggstore)
  IS 'handle by which another process can open a copy of a store';

CREATE FUNCTION plcuda.gstore_export(store reggstore, columns text[] DEFAULT NULL) RETURNS bytea
  AS 'MODULE_PATHNAME', 'plcuda_gstore_export' LANGUAGE c;
COMMENT ON FUNCTION plcuda.gstore_export(reggstore, text[])
  IS 'handle by which another process can open a copy of some columns of a store';

CREATE FUNCTION plcuda.gstore_release(handle bytea) RETURNS void
  AS 'MODULE_PATHNAME', 'plcuda_gstore_release' LANGUAGE c STRICT;
COMMENT ON FUNCTION plcuda.gstore_release(bytea) IS 'free an export of this connection';

CREATE FUNCTION plcuda.gstore_export_host() RETURNS text
  AS 'MODULE_PATHNAME', 'plcuda_gstore_export_host' LANGUAGE c STABLE;
COMMENT ON FUNCTION plcuda.gstore_export_host()
  IS 'boot ID of the host on which CUDA can open an export; NULL with the CPU device';

CREATE FUNCTION plcuda.gstore_read_image(store reggstore, columns text[] DEFAULT NULL)
  RETURNS TABLE (start bigint, bytes bytea)
  AS 'MODULE_PATHNAME', 'plcuda_gstore_read_image' LANGUAGE c STABLE;
COMMENT ON FUNCTION plcuda.gstore_read_image(reggstore, text[])
  IS 'the bytes that an export would hold, in pieces';

-- Information.

CREATE FUNCTION gstore_fdw_nitems(reggstore) RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_gstore_nitems' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gstore_fdw_nitems(reggstore) IS 'number of rows in a store';

CREATE FUNCTION gstore_fdw_nattrs(reggstore) RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_gstore_nattrs' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gstore_fdw_nattrs(reggstore) IS 'number of columns in the image of a store';

CREATE FUNCTION gstore_fdw_rawsize(reggstore) RETURNS bigint
  AS 'MODULE_PATHNAME', 'plcuda_gstore_rawsize' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gstore_fdw_rawsize(reggstore) IS 'bytes in the image of a store';

CREATE FUNCTION gstore_fdw_format(reggstore) RETURNS text
  AS 'MODULE_PATHNAME', 'plcuda_gstore_format' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gstore_fdw_format(reggstore) IS 'format of the image of a store';

CREATE FUNCTION plcuda.gstore_show_stores()
  RETURNS TABLE (store reggstore, rows bigint, dead_rows bigint, disk_bytes bigint, loads bigint,
                 evictions bigint, last_refresh timestamptz)
  AS 'MODULE_PATHNAME', 'plcuda_gstore_show_stores' LANGUAGE c;
COMMENT ON FUNCTION plcuda.gstore_show_stores() IS 'internal to gstore_fdw';
CREATE VIEW plcuda.stores AS SELECT * FROM plcuda.gstore_show_stores();
COMMENT ON VIEW plcuda.stores IS 'the gstore_fdw tables of this database';

CREATE FUNCTION plcuda.gstore_show_images()
  RETURNS TABLE (store reggstore, device_type text, device integer, rows bigint, bytes bigint,
                 reference_count integer, last_use timestamptz, exported boolean)
  AS 'MODULE_PATHNAME', 'plcuda_gstore_show_images' LANGUAGE c;
COMMENT ON FUNCTION plcuda.gstore_show_images() IS 'internal to gstore_fdw';
CREATE VIEW plcuda.gstore_images AS SELECT * FROM plcuda.gstore_show_images();
COMMENT ON VIEW plcuda.gstore_images IS 'what the stores of this database have in device memory';

GRANT SELECT ON plcuda.stores, plcuda.gstore_images TO PUBLIC;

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


CREATE FUNCTION plcuda.show_progress()
  RETURNS TABLE (pid integer, function pg_catalog.regprocedure, done bigint, total bigint)
  AS 'MODULE_PATHNAME', 'plcuda_show_progress' LANGUAGE c STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION plcuda.show_progress() IS 'internal to PL/CUDA';
CREATE VIEW plcuda.progress AS SELECT * FROM plcuda.show_progress();
COMMENT ON VIEW plcuda.progress IS 'how far the running PL/CUDA calls of this database have come';
GRANT SELECT ON plcuda.progress TO PUBLIC;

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
