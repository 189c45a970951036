CREATE TABLE samples (id integer, gone text, x real, "Y" real, v real[]);
ALTER TABLE samples DROP COLUMN gone;

SELECT attnum_of('samples', 'x'), atttype_of('samples', 'v');
SELECT attnums_of('samples', '{Y,id,Y}'), atttypes_of('samples', '{Y,id}');
SELECT attnums_of('samples', '{}'), attnums_of('samples', '[0:1][1:1]={{x},{v}}');
SELECT attrs_type_check('samples', '{x,Y}', 'real') AS all_real,
       attrs_type_check('samples', '{x,id}', 'real') AS one_is_not,
       attrs_type_check('samples', '{}', 'real') AS no_columns;
SELECT attrs_types_check('samples', '{id,x}', '{integer,real}') AS in_order,
       attrs_types_check('samples', '{id,x}', '{real,integer}') AS swapped;

-- A long name is cut as it was when the column was made.
SELECT repeat('n', 70) AS long_name \gset
ALTER TABLE samples ADD COLUMN :long_name date;
SELECT attnum_of('samples', :'long_name');

SELECT attnum_of('samples', 'y');
SELECT atttype_of('samples', 'gone');
SELECT attnum_of('samples', '........pg.dropped.2........');
SELECT attnum_of('samples', 'ctid');
SELECT attrs_type_check('samples', '{id,missing}', 'real');
SELECT attnums_of('samples', '{x,NULL}');
SELECT attrs_types_check('samples', '{x}', '{NULL}');
SELECT attrs_types_check('samples', '{x,Y}', '{real}');
SELECT attnums_of(0, '{}');

DROP TABLE samples;
