-- One table over the stores of two servers, each set up by shard.sql.
CREATE EXTENSION plcuda;
CREATE EXTENSION postgres_fdw;

CREATE SERVER east FOREIGN DATA WRAPPER postgres_fdw
  OPTIONS (host 'east.example.com', dbname 'east', batch_size '1000');
CREATE SERVER west FOREIGN DATA WRAPPER postgres_fdw
  OPTIONS (host 'west.example.com', dbname 'west', batch_size '1000');
CREATE USER MAPPING FOR CURRENT_USER SERVER east;
CREATE USER MAPPING FOR CURRENT_USER SERVER west;

CREATE TABLE readings (id bigint, value real) PARTITION BY HASH (id);
CREATE FOREIGN TABLE readings_east PARTITION OF readings FOR VALUES WITH (MODULUS 2, REMAINDER 0)
  SERVER east OPTIONS (schema_name 'public', table_name 'readings');
CREATE FOREIGN TABLE readings_west PARTITION OF readings FOR VALUES WITH (MODULUS 2, REMAINDER 1)
  SERVER west OPTIONS (schema_name 'public', table_name 'readings');

CREATE TYPE summary AS (n bigint, total float8);

-- The array makes every shard start before any is waited for.
CREATE FUNCTION mean_above(above real) RETURNS float8 LANGUAGE sql AS $$
  SELECT sum(total) / nullif(sum(n), 0)
  FROM unnest(ARRAY(SELECT plcuda.submit_to(shard, 'summarise', 'readings', above)
                    FROM unnest('{east,west}'::name[]) AS shard)) AS id,
       plcuda.result(id, NULL::summary)
$$;

-- A remote call is a transaction of its own, so it sees these rows once they are committed.
INSERT INTO readings SELECT i, i % 100 FROM generate_series(1, 100000) AS i;

SELECT mean_above(50);  -- 75
SELECT avg(value) FROM readings WHERE value > 50;  -- 75
