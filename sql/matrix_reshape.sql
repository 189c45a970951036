\set m '''{{1,2,3},{4,5,6}}''::integer[]'
\set empty '''{}''::integer[]'

-- rbind and cbind
SELECT rbind(:m, '{{7,8}}'), cbind(:m, '{7,8,9}');
SELECT rbind(ARRAY[1, 2], ARRAY[3]), cbind(ARRAY[1, 2], ARRAY[3]), cbind(ARRAY[true, true], '{t}');
SELECT rbind(0, :m), cbind(:m, 9);
SELECT rbind(:empty, :m), cbind(ARRAY[[1], [2]], :empty), rbind(:empty, :empty), cbind(:empty, 5);
SELECT rbind(:m, NULL) IS NULL AS null_matrix, cbind(NULL::integer, :m) IS NULL AS null_scalar;
SELECT pg_typeof(rbind(:m, '{1}'::real[])) AS integer_and_real,
       pg_typeof(rbind('{1}'::real[], ARRAY[1.5])) AS real_and_decimals,
       pg_typeof(cbind('{1}'::real[], 1.5)) AS real_and_decimal,
       pg_typeof(cbind(:m, 1.5)) AS integer_and_decimal;

SELECT rbind(m), cbind(m) FROM (VALUES (NULL), (:m), (:empty), ('{7}')) AS t (m);
SELECT rbind(NULL::real[]) IS NULL AS only_nulls, cbind(:empty) AS only_empty;

-- transpose and the shape
SELECT a, transpose(a), array_matrix_height(a) AS height, array_matrix_width(a) AS width
FROM (VALUES (:m), ('{1,2}'), ('{{1,2}}'), ('{{1},{2}}'), ('{1}'), (:empty)) AS t (a);

-- matrix_unnest
SELECT * FROM matrix_unnest(:m) AS (a integer, b integer, c integer);
SELECT * FROM ROWS FROM (matrix_unnest('{t,f}'::boolean[]) AS (flag boolean)) WITH ORDINALITY;
SELECT * FROM matrix_unnest(:empty) AS (a integer, b integer);
SELECT * FROM matrix_unnest(:m) AS (a integer, b integer);
SELECT * FROM matrix_unnest(:m) AS (a integer, b bigint, c integer);
SELECT * FROM matrix_unnest(array_fill(0::real, ARRAY[1, 100])) AS (a real);
SELECT * FROM matrix_unnest(array_fill(0, ARRAY[1, 1601])) AS (a integer);
SELECT matrix_unnest(:m);

-- array_matrix_validation
SELECT a, array_matrix_validation(a)
FROM (VALUES (:m), ('{1}'), (:empty), ('{{{1}}}'), ('[0:0]={1}'), ('[1:1][2:2]={{1}}'),
             ('{1,NULL}'), (NULL)) AS t (a);
SELECT array_matrix_validation(ARRAY['a']) AS text, array_matrix_validation(ARRAY[1.5]) AS numeric,
       array_matrix_validation('1 2'::int2vector) AS int2vector;

CREATE DOMAIN matrix AS real[] CHECK (array_matrix_validation(VALUE));
SELECT '{1,NULL}'::matrix;
SELECT transpose(m), rbind(m, m), cbind(m, 0), (SELECT cbind(x) FROM (VALUES (m)) AS v (x))
FROM (VALUES ('{1,2}'::matrix)) AS t (m);
DROP DOMAIN matrix;

-- Arrays that are no matrices
SELECT transpose('{{1,2},{NULL,4}}'::integer[]);
SELECT array_matrix_height('{{{1}}}'::integer[]);
SELECT rbind(:m, '[1:1][0:1]={{1,2}}');
SELECT cbind(m) FROM (VALUES (NULL), (:m), ('{1,NULL}')) AS t (m);
SELECT transpose(ARRAY[1.5]);
SELECT rbind(ARRAY['a']);
SELECT rbind(stavalues1) FROM pg_statistic;

-- Padding could break an element domain's constraint.
CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
SELECT rbind('{1}'::positive[]);
DROP DOMAIN positive;
