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

