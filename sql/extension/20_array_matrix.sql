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

