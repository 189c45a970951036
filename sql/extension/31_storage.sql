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

