-- array_matrix
CREATE TABLE points (id integer, x real, y real, tag smallint, big bigint, amount numeric);
INSERT INTO points VALUES (1, 0.5, -0.5, 7, 10, 1.25), (2, 'NaN', '-0', 8, 20, 2.5),
                          (3, 'Infinity', 4, 7, 30, 3.75);

SELECT array_matrix(x, y ORDER BY id) FROM points;
SELECT array_matrix(x ORDER BY id DESC) FILTER (WHERE tag = 7) FROM points;
SELECT array_matrix(DISTINCT tag) FROM points;
SELECT array_matrix(VARIADIC ARRAY[id, -id] ORDER BY id) FROM points;
SELECT tag, array_matrix(id, tag ORDER BY id) FROM points GROUP BY ROLLUP (tag) ORDER BY tag;
SELECT array_matrix(x) IS NULL AS no_rows FROM points WHERE false;
SELECT array_matrix(VARIADIC '{}'::real[]) AS empty_rows FROM points;

-- Mixed arguments
\x on
SELECT pg_typeof(array_matrix(tag, tag)) AS smallints,
       pg_typeof(array_matrix(tag, 1)) AS smallint_and_literal,
       pg_typeof(array_matrix(id, big)) AS integer_and_bigint,
       pg_typeof(array_matrix(big, x)) AS bigint_and_real,
       pg_typeof(array_matrix(x, 1.5)) AS real_and_decimal,
       pg_typeof(array_matrix(x, '1')) AS real_and_unknown,
       pg_typeof(array_matrix(x, x, y::float8)) AS real_and_double,
       pg_typeof(array_matrix(id, 1.5)) AS integer_and_decimal,
       pg_typeof(array_matrix(amount)) AS numeric,
       pg_typeof(array_matrix(x > 0, true)) AS booleans,
       pg_typeof(array_matrix(id, id, id, id, id, id, id, id, x)) AS variadic_mixed,
       pg_typeof(array_matrix(id, id, id, id, id, id, id, id, 1.5)) AS variadic_decimal
FROM points;
\x off

-- Domains
CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
CREATE DOMAIN pair AS integer[] CHECK (cardinality(VALUE) = 2);
SELECT array_matrix(1::positive, 2::positive), array_matrix(VARIADIC '{3,4}'::pair);

-- Bit strings
SELECT array_matrix(id::bit(32) ORDER BY id), array_matrix(id::bit(32) || B'01' ORDER BY id)
FROM points;
SELECT array_matrix(B'');

-- Bad rows
SELECT array_matrix(id, nullif(id, 3)) FROM points;
SELECT array_matrix(id, id, id, id, id, id, id, id, nullif(id, 2)) FROM points;
SELECT array_matrix(VARIADIC r) FROM (VALUES ('{1,2}'::int[]), (NULL)) AS t (r);
SELECT array_matrix(VARIADIC r) FROM (VALUES ('{1,2}'::int[]), ('{3}')) AS t (r);
SELECT array_matrix(VARIADIC r) FROM (VALUES ('{}'::int[]), ('{3}')) AS t (r);
SELECT array_matrix(VARIADIC '{{1,2}}'::int[]);
SELECT array_matrix(VARIADIC '[0:1]={1,2}'::int[]);
SELECT array_matrix(b) FROM (VALUES (B'101'), (B'1010')) AS t (b);
SELECT array_matrix(b) FROM (VALUES (B'101'), (NULL)) AS t (b);

-- Aggregates assembled from parts that do not belong together
CREATE AGGREGATE wrong_input(text) (STYPE = internal,
  SFUNC = plcuda_array_matrix_scalars_transfn, FINALFUNC = plcuda_array_matrix_int4_finalfn);
SELECT wrong_input('a');
CREATE AGGREGATE wrong_result(smallint) (STYPE = internal,
  SFUNC = plcuda_array_matrix_scalars_transfn, FINALFUNC = plcuda_array_matrix_float8_finalfn);
SELECT wrong_result(tag) FROM points;
CREATE AGGREGATE other_state(integer[]) (STYPE = internal,
  SFUNC = plcuda_rbind_transfn, FINALFUNC = plcuda_array_matrix_int4_finalfn);
SELECT other_state('{1}');
CREATE AGGREGATE core_state(integer[]) (STYPE = internal,
  SFUNC = array_agg_array_transfn, FINALFUNC = plcuda_bind_finalfn, FINALFUNC_EXTRA);
SELECT core_state('{1}');
CREATE AGGREGATE wrong_inverse(integer[]) (
  STYPE = internal, SFUNC = plcuda_array_matrix_array_transfn,
  FINALFUNC = plcuda_array_matrix_int4_finalfn,
  MSTYPE = internal, MSFUNC = plcuda_array_matrix_array_transfn, MINVFUNC = plcuda_cbind_transfn,
  MFINALFUNC = plcuda_array_matrix_int4_finalfn);
SELECT wrong_inverse(ARRAY[id]) OVER (ROWS 1 PRECEDING) FROM points;

DROP AGGREGATE wrong_input(text), wrong_result(smallint), other_state(integer[]),
  core_state(integer[]), wrong_inverse(integer[]);
DROP DOMAIN positive, pair;
DROP TABLE points;
